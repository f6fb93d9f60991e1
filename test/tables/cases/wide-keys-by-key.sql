-- The best row of a group is lost where the group's keys take several words.
CREATE TABLE wide AS SELECT g AS id, hashint8extended(g % 7, 1) AS a, nullif(hashint8extended(g % 5, 2), hashint8extended(0, 2)) AS b, (g % 3)::int8 << 61 AS c, g * 37 % 101 AS price, 'a shared beginning/' || md5(g::text) AS url FROM generate_series(1, 6000) g;
ANALYZE wide;
-- @cache wide
-- @check
SELECT a, b, c, gpu_min_by(id, price), gpu_max_by(id, url), min(url), max(url) FILTER (WHERE price < 9) FROM wide GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @check
SELECT a, gpu_max_by(url, price) FROM wide WHERE price % 2 = 0 GROUP BY 1 ORDER BY 1;
-- @check
SELECT a, b, gpu_max_by(id, price) FROM wide WHERE price % 2 = 1 AND price * 3 % 2 = 0 GROUP BY 1, 2;
