-- An error is raised for a row of a scan that PostgreSQL never starts, or leaves after one row.
CREATE TABLE t AS SELECT g AS id, g % 100 AS k, CASE WHEN g = 5900 THEN 'oops' ELSE (g % 50)::text END AS s FROM generate_series(1, 6000) g;
CREATE TABLE d AS SELECT 1 AS k;
ANALYZE t, d;
-- @cache t
SET enable_nestloop = off;
SET enable_mergejoin = off;
-- A hash join ends once it finds its inner side empty.
-- @check fallback
SELECT count(*) FROM t JOIN d USING (k) WHERE d.k + 0 > 5 AND (s || (SELECT ''))::int = 2;
-- @check fallback
SELECT count(*) FROM t JOIN d USING (k) WHERE d.k + 0 > 5 AND (id < 5000 OR id > (SELECT id FROM t));
-- Before version 17, parallel mode allows no subtransaction.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
-- @check fallback
SELECT count(*) FROM t JOIN d USING (k) WHERE s::int = 5 AND (SELECT false);
-- @check fallback
SELECT count(*) FROM t JOIN d USING (k) WHERE id < 100 / (SELECT 0) AND (SELECT false);
-- @check fallback
SELECT count(*) FROM t JOIN d USING (k) WHERE s::int = 5 AND d.k + 0 < 0;
-- @check scan
SELECT count(*) FROM t JOIN d USING (k) WHERE id < 100 AND (SELECT true);
SET plan_cache_mode = force_generic_plan;
PREPARE guarded(int) AS SELECT count(*) FROM t JOIN d USING (k) WHERE $1 <> 0 AND id = 101 / $1;
-- @check fallback
EXECUTE guarded(0);
-- @check fallback
EXECUTE guarded(1);
