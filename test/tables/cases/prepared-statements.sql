-- A reused plan keeps old parameters or old facts about the data, or is damaged by EXPLAIN.
CREATE TABLE rentals AS SELECT g AS id, g % 4 AS shop, g % 45 AS days FROM generate_series(1, 10000) g;
VACUUM ANALYZE rentals;
-- @cache rentals
SET plan_cache_mode = force_generic_plan;
PREPARE longer(int, int) AS SELECT shop, count(*), sum(days * $2) FROM rentals WHERE days > $1 + 2 GROUP BY shop ORDER BY shop;
EXPLAIN (COSTS OFF) EXECUTE longer(1, 1);
-- @check
EXECUTE longer(10, 1);
-- @check
EXECUTE longer(40, -3);
-- @check
EXECUTE longer(NULL, 1);
-- @check
EXECUTE longer(10, NULL);
-- @check
EXECUTE longer(500, 1);
INSERT INTO rentals VALUES (10001, NULL, 900);
-- @check
EXECUTE longer(500, 1);
-- must raise SQLSTATE 22003
-- @check declined
EXECUTE longer(2147483647, 1);
-- @check
EXECUTE longer(10, 1);
