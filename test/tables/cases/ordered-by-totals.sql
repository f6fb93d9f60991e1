-- ORDER BY with LIMIT, or HAVING, drops a group whose sum or average it knows only nearly.
CREATE TABLE amounts AS SELECT g::int8 * g * g * 7919 % 1000003 AS k, CASE WHEN g = 1 THEN 1e40 WHEN g < 50 THEN -g ELSE g END::float8 AS f FROM generate_series(1, 100) g;
-- @cache amounts
-- @check
SELECT k, sum(f) FROM amounts GROUP BY k ORDER BY 2 LIMIT 3;
-- @check
SELECT k, avg(f) FROM amounts GROUP BY k ORDER BY 2 DESC LIMIT 3;
CREATE TABLE thirds AS SELECT g / 3 AS k, (g / 3 % 5 - 2 + (g % 3 = 0)::int)::numeric(9, 2) AS n, (g / 3 % 5 - 2 + (g % 3 = 0)::int)::float4 AS r FROM generate_series(0, 29999) g;
-- @cache thirds
-- @check
SELECT k FROM thirds GROUP BY k HAVING avg(n) >= 0.33333333333333333 AND avg(n) < 0.33333333333333334 ORDER BY k DESC LIMIT 4;
-- @check
SELECT k, avg(r) FROM thirds GROUP BY k HAVING avg(r) > 1 / 3::float8 ORDER BY 2, 1 LIMIT 4;
-- @check
SELECT k, sum(r) FROM thirds GROUP BY k HAVING sum(r) < 'NaN' AND sum(r) >= '-Infinity' AND sum(r) < 1 ORDER BY 2 DESC, 1 LIMIT 4;
