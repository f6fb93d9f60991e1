-- EXPLAIN fails on a field of a record that comes from an outer query.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k FROM generate_series(1, 6000) g;
-- @cache t
DO $$ BEGIN EXECUTE 'EXPLAIN (VERBOSE) SELECT (SELECT sum(id) FROM t WHERE k = (x.r).f1 GROUP BY k + (x.r).f2) FROM (SELECT ROW(1, 2) AS r OFFSET 0) x'; END $$;
-- @check
SELECT (SELECT sum(id) FROM t WHERE k = (x.r).f1) FROM (SELECT ROW(1, 2) AS r OFFSET 0) x;
