-- A node that runs again keeps the parameters, the groups or the fallback of its previous run.
CREATE TABLE laps AS SELECT g AS id, g % 5 AS car, g * 13 % 200 AS seconds, (ARRAY['wet', 'dry', 'icy'])[1 + g % 3] AS track, (g % 90 / 8.0)::numeric(6, 3) AS fuel FROM generate_series(1, 6000) g;
-- @cache laps
-- @check
SELECT k, (SELECT sum(seconds) FROM laps WHERE car = k) FROM unnest(ARRAY[0, 1, 1, NULL, 9, 4]) k;
-- @check
SELECT k, s.* FROM generate_series(0, 200, 66) k, LATERAL (SELECT car, count(*), sum(seconds * k) FROM laps WHERE seconds >= k GROUP BY car) s ORDER BY 1, 2;
-- @check
SELECT k, (SELECT count(*) FILTER (WHERE track = k) FROM laps) FROM unnest(ARRAY['wet', 'mud', NULL, 'icy']) k;
-- @check
SELECT k, (SELECT sum(fuel * k) FROM laps WHERE fuel > k) FROM unnest(ARRAY[1, 2.50, 0.12345, NULL, 3]) k;
-- @check
SELECT k, (SELECT count(*) FROM laps WHERE car = ANY (k)) FROM (VALUES ('{1}'::int[]), ('{}'), ('{1,2,NULL}'), (NULL), ('{{0,1},{2,3}}')) v(k);
-- @check
SELECT k, ARRAY(SELECT car FROM laps GROUP BY car HAVING min(id) > k ORDER BY car) FROM generate_series(0, 5) k;
-- @check
SELECT k, ARRAY(SELECT count(*) FROM laps GROUP BY seconds / k ORDER BY 1) FROM unnest(ARRAY[150, 70, 1000]) k;
-- @check scan
SELECT k, ARRAY(SELECT id FROM laps WHERE seconds = k AND id < 700 ORDER BY id) FROM unnest(ARRAY[3, 500, NULL, 4]) k;
-- @check scan
SELECT k, s.id FROM generate_series(1, 4) k, LATERAL (SELECT id FROM laps WHERE car = k LIMIT 2) s ORDER BY 1, 2;
-- @check
WITH RECURSIVE r(bound) AS (SELECT 200 UNION ALL SELECT (SELECT max(seconds) / 2 FROM laps WHERE seconds < bound) FROM r WHERE bound > 0) SELECT * FROM r;
-- The second value is too wide for the engine; the runs after it are not.
-- @check fallback
SELECT k, (SELECT sum(fuel * k) FROM laps) FROM unnest(ARRAY[2, 1e40, 3, 'NaN', 4]) k;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT k, (SELECT sum(seconds / k) FROM laps) FROM unnest(ARRAY[2, 1, 0]) k;
SET enable_material = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
-- @check
SELECT k, s.n FROM generate_series(1, 3) k LEFT JOIN (SELECT car, count(*) AS n FROM laps WHERE seconds > 7 GROUP BY car) s ON s.car > k ORDER BY 1, 2;
-- @check scan
SELECT k, l.id FROM generate_series(1, 3) k LEFT JOIN laps l ON l.car > k AND l.seconds = 13 AND l.id < 900 OR l.id = 4 ORDER BY 1, 2;
