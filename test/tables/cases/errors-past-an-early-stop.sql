-- PostgreSQL stops before it gets to the bad value, and gpuagg raises an error for it.
CREATE TABLE s AS SELECT g AS id, CASE WHEN g = 5999 THEN 'oops' ELSE (g % 50)::text END AS t, CASE WHEN g = 5999 THEN ARRAY[g] END AS a FROM generate_series(1, 6000) g;
CREATE TABLE d AS SELECT generate_series(0, 9) AS k;
CREATE FUNCTION checked(t text) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS $$ BEGIN ASSERT t <> 'oops'; RETURN t; END $$;
CREATE FUNCTION cancels(t text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE query_canceled; END $$;
VACUUM ANALYZE s, d;
-- @cache s
SET casevars.zero = '0';
-- @check declined
WITH c AS MATERIALIZED (SELECT id FROM s WHERE t::int = 3) SELECT * FROM c LIMIT 1;
-- @check declined
SELECT count(*) FROM d WHERE EXISTS (SELECT FROM s WHERE s.t::int = 3 AND s.id > d.k);
-- @check fallback
SELECT id FROM s WHERE checked(t) = 3 LIMIT 2;
-- @check fallback
SELECT id FROM s WHERE id < 5 OR (id > 5990 AND coalesce(id > 1 / current_setting('casevars.zero')::int, false)) LIMIT 2;
-- @check fallback
SELECT id FROM s WHERE id < 5 OR (id > 5990 AND id > (SELECT k FROM d)) LIMIT 2;
-- @check fallback
SELECT id FROM s WHERE id < 5 OR gpu_count(a, 'no operator', 1) > 0 LIMIT 2;
-- The first row needs this subquery, so its error would be PostgreSQL's own.
-- @check scan
SELECT id FROM s WHERE id > (SELECT max(k) FROM d) LIMIT 2;
-- The transaction goes on after an error that was held back.
BEGIN;
INSERT INTO d VALUES (10);
DECLARE early CURSOR FOR SELECT id FROM s WHERE t::int = 3;
-- @check declined
FETCH 2 FROM early;
COMMIT;
-- @check declined
SELECT count(*) FROM d;
-- must raise SQLSTATE 22P02
-- @check declined
SELECT count(*) FROM s WHERE t::int = 3;
-- must raise SQLSTATE 57014
-- @check declined
SELECT sum(cancels(t)) FROM s;
-- Before version 17, parallel mode allows no subtransaction.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
-- @check
SELECT sum(t::int), sum(checked(t)) FROM s WHERE id < 5000;
-- must raise SQLSTATE P0004
-- @check declined
SELECT sum(checked(t)) FROM s;
