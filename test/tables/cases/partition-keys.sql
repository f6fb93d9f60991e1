-- A partition is grouped by its parent's column numbers, or by a key that the planner dropped or that returns a set.
CREATE TABLE p (k int, v int, w int) PARTITION BY LIST (k);
CREATE TABLE p1 (w int, v int, k int);
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1, 2);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (3, 4);
INSERT INTO p SELECT g % 4 + 1, g % 7, g FROM generate_series(1, 20000) g;
ANALYZE p;
-- @cache p1
-- @cache p2
-- @check
SELECT count(*) FROM p WHERE v = 3 GROUP BY v, k ORDER BY k;
-- @check
SELECT v, 5, count(*) FROM p WHERE v = 3 GROUP BY v, 2;
-- @check
SELECT count(*) FROM p WHERE v = 9 GROUP BY v;
-- @check
SELECT w % 1500, avg(v), avg(v::int8), avg(v::float8), var_pop(v::numeric) FROM p GROUP BY 1 ORDER BY 1;
-- @check declined
SELECT count(*), generate_series(1, 2) FROM p GROUP BY 2 ORDER BY 2;
SET enable_partitionwise_aggregate = on;
-- @check
SELECT k, sum(v) FROM p GROUP BY k ORDER BY k;
-- @check declined
SELECT k, count(DISTINCT v) FROM p GROUP BY k ORDER BY k;
-- @check declined
SELECT k, count(DISTINCT v) FROM p GROUP BY k HAVING max(w) > 19998 ORDER BY k;
-- @check declined
SELECT v + 1, k, min(w), count(DISTINCT w) FROM p GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2 LIMIT 3;
