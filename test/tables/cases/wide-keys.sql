-- Keys that fill a word, or span all of its values, collide or come back changed.
CREATE TABLE wide AS SELECT g AS id, hashint8extended(g % 9000, 0) AS most, CASE g % 9000 WHEN 0 THEN -9223372036854775808 WHEN 1 THEN 9223372036854775807 ELSE hashint8extended(g % 9000, 1) END AS every, nullif(hashint8extended(g % 7, 2), hashint8extended(3, 2)) & 9223372036854775807 AS positive, (hashint4(g % 5000) / 2)::int8 AS half, CASE WHEN g % 2 = 0 THEN 9223372036854775807 ELSE -9223372036854775807 END AS ends FROM generate_series(1, 90000) g;
-- @cache wide
-- @check
SELECT most, every, positive, count(*) FROM wide GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 50;
-- @check
SELECT ends, positive, count(DISTINCT every), count(DISTINCT most), count(DISTINCT half) FROM wide GROUP BY 1, 2 ORDER BY 1, 2;
-- @check
SELECT half, half - 1, half + 2, sum(id + 1), sum(id - 3), avg(half + 7) FROM wide GROUP BY 1, 2, 3 ORDER BY 1 LIMIT 20;
-- @check
SELECT most, gpu_min_by(id, half) FROM wide GROUP BY 1 ORDER BY 1;
-- @check
SELECT count(*), sum(n) FROM (SELECT count(*) FROM wide GROUP BY most / 3 + id) s (n);
-- @check
SELECT count(*), count(DISTINCT most), min(n) FROM (SELECT most, count(*) FROM wide GROUP BY 1 LIMIT 30 OFFSET 5) s (most, n);
-- @check
SELECT count(*) FROM wide WHERE every <> 9223372036854775807 AND ends <> 0 AND positive NOT BETWEEN 5 AND 4611686018427387904;
