-- gpu_min_by and gpu_max_by take another row than they do unaided: among ties, NULLs, NaNs or sparse groups.
CREATE TABLE offers AS SELECT g AS id, g % 10 AS shop, g::int8 * g % 2003 * 1000003 % 999999937 AS item, nullif(g * 37 % 11, 0) AS price, (ARRAY['NaN', '-0', '0', '1.5', '-Infinity', NULL])[g % 6 + 1]::float8 AS score, nullif('v' || g * 7 % 13, 'v3') AS name FROM generate_series(1, 6000) g;
-- @cache offers
-- @check
SELECT gpu_min_by(id, price), gpu_max_by(id, price), gpu_min_by(name, score), gpu_max_by(price, name), gpu_max_by(id, score) FROM offers;
-- @check
SELECT shop, gpu_min_by(name, price), gpu_max_by(id, score) FILTER (WHERE score < 1), gpu_min_by(id, price) FILTER (WHERE shop = 3) FROM offers GROUP BY shop ORDER BY shop;
-- @check
SELECT item, gpu_min_by(id, price), gpu_max_by(name, id), count(DISTINCT shop) FROM offers GROUP BY item ORDER BY item;
-- @check
SELECT gpu_min_by(id, price) FROM offers WHERE price IS NULL;
-- Of many texts as keys, only the best are ranked.
CREATE TABLE pages AS SELECT g AS id, CASE WHEN g % 7 > 0 THEN 'a shared beginning/' || g % 2500 END AS url FROM generate_series(1, 9000) g;
-- @cache pages
-- @check
SELECT id % 3, gpu_min_by(id, url), gpu_max_by(id, url) FILTER (WHERE id % 2500 < 900), gpu_max_by(url, url) FROM pages GROUP BY 1 ORDER BY 1;
