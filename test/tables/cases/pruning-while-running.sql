-- Pruning is evaluated where PostgreSQL never starts the Append, or leaves out the wrong partitions.
CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
DO $$ BEGIN FOR k IN 0..5 LOOP EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%s)', k, k); END LOOP; END $$;
INSERT INTO p SELECT g % 6, g FROM generate_series(1, 600) g;
ANALYZE p;
-- @cache p
-- A One-Time Filter guards the division.
-- @check
SELECT x, (SELECT count(*) FROM (SELECT * FROM p WHERE k = 2 / x OFFSET 0) s WHERE x <> 0) FROM generate_series(0, 2) x;
-- @check
SELECT x, (SELECT sum(v) FROM (SELECT v FROM p WHERE k > 4 / x OFFSET 0) s WHERE x > 0) FROM generate_series(0, 3) x;
-- The plan prunes both at its start and later, and asks for compilation.
SET jit = on;
SET jit_above_cost = 1;
SET plan_cache_mode = force_generic_plan;
PREPARE middle(int) AS SELECT k, count(*) FROM p WHERE k >= $1 AND k <= (SELECT 4) GROUP BY k ORDER BY k;
-- @check
EXECUTE middle(2);
SET gpuagg.offload = off;
-- @check postgres
EXECUTE middle(2);
