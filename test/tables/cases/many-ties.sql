-- Of very many rows that tie, the wrong ones are dropped, or some that WITH TIES or a later key needs.
CREATE TABLE t AS SELECT g AS id, g % 3 AS k, (ARRAY[NULL, -1e9, 1, 1 + 2.3e-16::float8, 1 + 4.5e-16::float8])[g % 5 + 1] AS f, (ARRAY[9223372036854775807, 9223372036854775806, -9223372036854775807, -9223372036854775808])[g % 4 + 1]::int8 AS big, (ARRAY['a', 'B'])[g % 2 + 1] || g % 1999 AS name FROM generate_series(1, 30000) g;
-- @cache t
-- @check scan
SELECT k FROM t ORDER BY k DESC LIMIT 5 OFFSET 2;
-- @check scan
SELECT count(*) FROM (SELECT FROM t ORDER BY k FETCH FIRST 5 ROWS WITH TIES) s;
-- @check
SELECT count(*) FROM (SELECT FROM t GROUP BY id ORDER BY max(f) DESC NULLS LAST FETCH FIRST 5 ROWS WITH TIES) s;
-- @check scan
SELECT f, big, id FROM t ORDER BY f DESC NULLS LAST, big, id DESC LIMIT 5;
-- @check scan
SELECT f, big, id FROM t ORDER BY f DESC, big DESC, id LIMIT 5;
-- @check
SELECT min(big), max(f) FROM t GROUP BY id ORDER BY 1 DESC, 2 LIMIT 5;
-- The engine does not know the last key of these.
-- @check scan
SELECT k, lower(name) FROM t ORDER BY 1, 2 DESC LIMIT 5;
-- @check
SELECT count(*), md5(id::text) FROM t GROUP BY id ORDER BY 1, 2 LIMIT 5;
-- @check
SELECT max(k), id FROM t GROUP BY id ORDER BY 1, random() * 0 - id LIMIT 5;
