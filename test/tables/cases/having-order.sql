-- HAVING raises an error that PostgreSQL avoids, because it tests the cheaper condition first.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k, g % 5 * 2 AS even, 'v' || g % 13 AS s FROM generate_series(1, 6000) g;
-- @cache t
-- @check
SELECT k FROM t GROUP BY k HAVING 100000 / sum(k) > 20 AND sum(k) <> 0 ORDER BY k;
-- @check
SELECT id FROM t GROUP BY id HAVING 100 / sum(k) > 50 AND sum(k) <> 0 ORDER BY id LIMIT 5;
-- The groups whose average is at the bound are kept for PostgreSQL, but get no further.
-- @check
SELECT id FROM t GROUP BY id HAVING avg(k) > 9 AND count(*) + 0 > 1 / (SELECT 0);
-- @check
SELECT id FROM t GROUP BY id HAVING avg(k) > 9 ORDER BY count(*) + 1 / (SELECT 0) LIMIT 3;
