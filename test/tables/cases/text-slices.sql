-- Texts are taken to have the same slice although they differ in it, or an expression looks beyond its slice.
CREATE TABLE urls AS SELECT g AS id, u AS url, u::char(24) AS padded FROM generate_series(1, 6000) g, LATERAL (SELECT CASE WHEN g % 97 > 0 THEN (ARRAY['http://', '//', '', 'é//日本/', '///'])[g % 5 + 1] || (ARRAY['a', 'A', 'aaa', '', 'éa'])[g % 7 % 5 + 1] || repeat('/', g % 3) || g END) s (u);
-- @cache urls
-- @check
SELECT split_part(url, '/', 3), count(*) FROM urls GROUP BY 1 ORDER BY 1;
-- @check
SELECT split_part(url, '//', 2), split_part(url, 'aa', 1), count(*) FROM urls GROUP BY 1, 2 ORDER BY 1, 2;
-- @check
SELECT split_part(url, '', 1), split_part(url, '/', -2), count(*) FROM urls GROUP BY 1, 2 ORDER BY 1, 2;
-- @check
SELECT left(url, 4), left(url, -3), left(url, 0), count(*) FROM urls GROUP BY 1, 2, 3 ORDER BY 1, 2;
-- @check
SELECT substr(url, 2, 4), substr(url, -1, 4), substr(url, 9), substr(url, 2, 2147483647), count(*) FROM urls GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4;
-- @check
SELECT left(url, 2) || substr(url, 4, 1), upper(left(url, 3)) || length(url), left(padded, 9), count(*) FROM urls GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @check
SELECT count(*) FROM urls WHERE split_part(url, '/', 1) = 'http:' OR left(url, 2) = left(url, 3);
-- must raise SQLSTATE 22023
-- @check declined
SELECT count(split_part(url, '/', 0)) FROM urls;
-- must raise SQLSTATE 22011
-- @check declined
SELECT count(substr(url, 1, -1)) FROM urls;
