-- A function of a text raises an error on a late row, although PostgreSQL stops before that one.
CREATE TABLE t AS SELECT g AS id, CASE WHEN g < 30000 THEN (g / 1000)::text ELSE 'n/a' END AS s FROM generate_series(1, 30010) g;
-- @cache t
ANALYZE t;
-- @check declined
SELECT id FROM t WHERE s::int = 25 LIMIT 2;
-- @check declined
SELECT EXISTS (SELECT FROM t WHERE s::int = 25);
-- @check fallback
SELECT id FROM t WHERE id > 20000 AND s::int = 25 LIMIT 2;
-- @check scan
SELECT id FROM t WHERE s ~ '^25' LIMIT 2;
-- must raise SQLSTATE 22P02
-- @check declined
SELECT id FROM t WHERE s::int = 35 LIMIT 2;
