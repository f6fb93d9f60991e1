-- A sum wraps around at 32 or 64 bits, or float arithmetic is done in the wrong width.
CREATE TABLE masses AS SELECT g AS id, 32767::smallint AS small, 2147483647 - g % 2 AS medium, CASE WHEN g % 3 = 0 THEN -9223372036854775807 ELSE 9223372036854775807 - g END AS large, 999999999999999.999::numeric(18, 3) AS exact, (16777216 + g % 4 * 2)::float4 AS single, 1e-200::float8 AS tiny, 1e200::float8 AS huge FROM generate_series(1, 70000) g;
-- @cache masses
-- @check
SELECT sum(small), avg(small), sum(medium), avg(medium), sum(large), avg(large), sum(exact), avg(exact) FROM masses;
-- @check
SELECT id % 3, sum(large), avg(large), sum(-exact) FROM masses GROUP BY 1 ORDER BY 1;
-- @check
SELECT min(single + 1::float4), max(single + 1::float8), max(single / 3::float4), min(medium::float4), max(large::float8) FROM masses;
-- @check fallback
SELECT sum(exact * exact), sum(large::numeric * 4) FROM masses;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(small + small) FROM masses;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(large * 2) FROM masses;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(tiny * tiny) FROM masses;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(huge::float4) FROM masses;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(huge::bigint) FROM masses;
-- PostgreSQL's average also sums squares.
-- must raise SQLSTATE 22003
-- @check fallback
SELECT avg(huge * (id % 2)) FROM masses;
