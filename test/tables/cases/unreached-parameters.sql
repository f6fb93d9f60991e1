-- An expression without columns is evaluated although no row reaches it, or is skipped although PostgreSQL tests it once.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k, g % 5 * 2 AS even, 'v' || g % 13 AS s FROM generate_series(1, 6000) g;
CREATE TABLE nothing (a int);
-- @cache t
SET casevars.zero = '0';
-- @check
SELECT count(*) FROM t WHERE even = 3 AND id + 0 > (SELECT id FROM t);
-- @check
SELECT sum((SELECT id FROM t)) FROM t WHERE even = 3;
-- @check
SELECT sum(1 / current_setting('casevars.zero')::int) FROM t WHERE even = 3;
-- @check
SELECT count(*) FROM t WHERE even <> 3 OR id > (SELECT id FROM t);
-- @check
SELECT count(CASE WHEN even = 3 THEN s < (SELECT s FROM t) END) FROM t;
-- must raise SQLSTATE 21000
-- @check declined
SELECT sum((SELECT id FROM t)) FROM t WHERE id = 5999;
-- must raise SQLSTATE 22012
-- @check declined
SELECT count(*) FROM nothing WHERE 1 / current_setting('casevars.zero')::int > 0;
