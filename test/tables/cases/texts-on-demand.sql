-- A row that works out a function of its own text gets another result than a pass over all texts.
CREATE TABLE many AS SELECT g AS id, CASE WHEN g % 11 > 0 THEN (ARRAY['', 'Path/to/', 'path/é/'])[g % 3 + 1] || g END AS name FROM generate_series(1, 600000) g;
-- @cache many
-- @check
SELECT length(name), name LIKE '%/_/%7', lower(name) LIKE 'path/t%', name < 'Path/to/3', count(*) FROM many WHERE id % 100 = 7 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4;
-- @check
SELECT count(*), sum(octet_length(name)), min(name), max(name) FROM many WHERE name LIKE '%77%' AND name ILIKE 'PATH%';
-- @check scan
SELECT id, name FROM many WHERE name LIKE 'p%' ORDER BY name DESC LIMIT 5;
-- @check
SELECT name, count(*) FROM many WHERE id < 20000 GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 5;
-- A sample bounds the extremes of large groups, but not of those that it misses.
-- @check
SELECT CASE WHEN id % 50000 = 49999 THEN 9 WHEN id % 1000 = 1 THEN 8 ELSE id % 3 END, min(name), max(name) FROM many GROUP BY 1 ORDER BY 1;
-- @check
SELECT min(name), max(name), min(name) FILTER (WHERE id % 3 = 1), max(name) FILTER (WHERE id > 599990) FROM many;
-- @check
SELECT 'Path/to/3' > name, 'Path/to/7' <= name, 'Path/to/7' <> name, '12' = lower(name), 'Path/to/7' LIKE name, count(*) FROM many WHERE id < 3000 GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5;
