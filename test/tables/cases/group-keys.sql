-- Keys collide when packed, a wrong estimate of the groups loses some, or a column that a key determines is lost.
CREATE TABLE cells (id int PRIMARY KEY, a bigint, b bigint, c smallint, word text, more text);
INSERT INTO cells SELECT g, 0, 0, 0, '', '' FROM generate_series(1, 100) g;
ANALYZE cells;
INSERT INTO cells SELECT g, (g % 50)::bigint << 56, -(g % 51)::bigint << 32, nullif(g % 3, 1), left('abc', g % 4), nullif(right('abc', g % 5), 'c') FROM generate_series(101, 30000) g;
-- @cache cells
-- @check
SELECT count(*), sum(n * n), sum(a / 1000 + b) FROM (SELECT a, b, c, count(*) AS n FROM cells GROUP BY a, b, c) s;
-- @check
SELECT word, more, count(*) FROM cells GROUP BY word, more ORDER BY word, more;
-- @check
SELECT count(*), sum(k), max(n) FROM (SELECT id + 0 AS k, count(*) AS n FROM cells GROUP BY 1, a, b, c, word, more, a + 1, b + 1, id % 2, id % 3) s;
-- @check
SELECT CASE WHEN id % 1000 = 0 THEN id ELSE 0 END, count(*), sum(b) FROM cells GROUP BY 1 ORDER BY 1;
-- @check
SELECT c + 1, c, sum(c) + c FROM cells GROUP BY c, c, c + 1 ORDER BY c DESC NULLS LAST;
-- @check
SELECT c, word, count(*) FROM cells WHERE c = 2 AND word = 'a' GROUP BY c, word;
-- @check
SELECT c, count(*) FROM cells WHERE c = 7 GROUP BY c;
-- @check
SELECT 'constant'::text, count(*) FROM cells WHERE c = 7 GROUP BY 1;
-- @check declined
SELECT 1 FROM cells HAVING true;
-- @check
SELECT id, word, a, count(*) FROM cells WHERE b = 0 AND c = 2 AND id > 29000 GROUP BY id ORDER BY id;
