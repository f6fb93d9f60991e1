-- A long query ignores its timeout, or the connection is unusable after the cancellation.
CREATE TABLE grains AS SELECT g AS id, g % 5 AS silo, g * 31 % 1009 AS size FROM generate_series(1, 200000) g;
VACUUM ANALYZE grains;
-- @cache grains
SET statement_timeout = '300ms';
-- must raise SQLSTATE 57014
-- @check
SELECT sum((SELECT sum(size) FROM grains WHERE id <> k)) FROM generate_series(1, 200000) k;
RESET statement_timeout;
-- @check
SELECT silo, count(*), sum(size) FROM grains WHERE size > 500 GROUP BY silo ORDER BY silo;
BEGIN READ ONLY;
-- @check
SELECT count(*), sum(size) FROM grains WHERE size > 500;
-- @check declined
SELECT pg_current_xact_id_if_assigned() IS NULL;
COMMIT;
