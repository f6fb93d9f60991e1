-- Overflow and division by zero go unreported, or are reported when there is none.
CREATE TABLE ratios AS SELECT g AS id, CASE WHEN g = 19999 THEN -2147483647 - 1 ELSE g % 19 - 9 END AS num, CASE WHEN g = 17001 THEN 0 ELSE 1 + g % 4 END AS den, 1e308::float8 AS vast FROM generate_series(1, 20000) g;
VACUUM ANALYZE ratios;
-- @cache ratios
-- must raise SQLSTATE 22012
-- @check fallback
SELECT sum(id / den) FROM ratios;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT count(*) FROM ratios WHERE id::float8 / den > 3;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT sum(num - 1) FROM ratios;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT count(*) FROM ratios WHERE num / -1 > 0;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max(abs(num)) FROM ratios;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT max((id * 2)::smallint) FROM ratios;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT sum(vast) FROM ratios;
-- @check
SELECT sum(num % -1), sum(num::bigint * (den - den)), sum(num / 4), sum(num % 4) FROM ratios;
-- @check scan
SELECT sum(num - 1), sum((num / 2.0)::int), sum((num::float8 / 2)::int) FROM ratios WHERE id < 19999 AND num > 0;
