-- A quotient has other digits or another scale than in PostgreSQL, whose choice depends on the operands.
CREATE TABLE amounts AS SELECT g AS id, ((g % 19 - 9) * 10::numeric ^ (g % 11 - 2) + g % 3 * 0.01)::numeric(14, 2) AS n, CASE WHEN g % 29 > 0 THEN round((ARRAY[0, 1, -1, 0.0009, 0.001, 0.1, 8, 9, 976, 977, 1000, 1001, 9999, 10000, 19999, 20000, -60000])[g % 17 + 1], g % 5) END AS m, (g % 23 - 11) * 0.8 AS d, timestamptz '2026-01-01' + g * interval '14.999999 s' AS at FROM generate_series(1, 4000) g;
-- @cache amounts
-- @check
SELECT id, n / 1000.0, n / -0.25, m / 10000, m / 0.00001, m / 9765625, n / 1 FROM amounts GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 1;
-- @check
SELECT id % 7, sum(n / 100), avg(m / 1000.0), min(m / 8), max(n / 50000 * 1.5), stddev(id / 2.0), sum(m / 2 / 5), sum((id / 4.0)::float8) FROM amounts GROUP BY 1 ORDER BY 1;
-- @check
SELECT id, floor(n / 3), ceil(m / -7.0), round(n / d, 2), trunc(m / d, 1), round(m / d, -1), (id / 6.0)::int, n / d > 0.125, 2 <= m / d, m / d = -0.5 FROM amounts WHERE d <> 0 GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 ORDER BY 1;
-- @check
SELECT floor(extract(epoch FROM at) / 300), count(*) FROM amounts GROUP BY 1 ORDER BY 1;
-- @check
SELECT id / 2, round(100.0 * sum(d) / count(*), 2) FROM amounts GROUP BY 1, id * id % 3000 HAVING sum(m) / count(*) > -5 ORDER BY 2 DESC, 1 LIMIT 5;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT sum(round(n / d)) FROM amounts;
-- must raise SQLSTATE 22012
-- @check declined
SELECT sum(n / 0) FROM amounts;
-- PostgreSQL rounds these quotients before anything else does.
-- @check fallback
SELECT sum((id + 10000000000000000) / 8.0), count(*) FROM amounts;
-- @check fallback
SELECT sum(floor((900000000000000000 - id % 2) / 9000000.0)) FROM amounts;
