-- PostgreSQL drops a key that WHERE fixes, and the columns of its expression split the group.
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE t AS SELECT g % 10 AS k, g % 7 AS j, (ARRAY['abc', 'ABC', 'x'])[1 + g % 3] AS word, 100000000000000000 + g % 7 AS big, timestamp '2025-01-01' + g * interval '10 min' AS at FROM generate_series(1, 1000) g;
ANALYZE t;
-- @cache t
-- @check
SELECT at::date, count(*) FROM t WHERE at::date = '2025-01-02' GROUP BY 1;
-- @check
SELECT date_trunc('day', at), k, count(*) FROM t WHERE date_trunc('day', at) = '2025-01-02' GROUP BY 1, 2 ORDER BY 2;
-- @check
SELECT k / 2, count(*) FROM t WHERE k / 2 = 1 GROUP BY 1;
-- @check scan
SELECT DISTINCT k / 2 FROM t WHERE k / 2 = 1;
-- @check
SELECT big::float8, count(*) FROM t WHERE big::float8 = 1e17 GROUP BY 1;
-- @check scan
SELECT word COLLATE caseless, count(*) FROM t WHERE word COLLATE caseless = 'abc' GROUP BY 1;
-- It also drops a key that equals another.
-- @check scan
SELECT k / 2, j / 2, count(*) FROM t WHERE k / 2 = j / 2 GROUP BY 1, 2 ORDER BY 1;
-- @check
SELECT k, j, count(*) FROM t WHERE k = 3 GROUP BY 1, 2 ORDER BY 2;
