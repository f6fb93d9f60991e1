-- A materialized view that has never been filled is read as an empty one.
CREATE MATERIALIZED VIEW later AS SELECT g AS id FROM generate_series(1, 100) g WITH NO DATA;
PREPARE total AS SELECT count(*) FROM later;
-- must raise SQLSTATE 55000
-- @check declined
SELECT count(*) FROM later;
REFRESH MATERIALIZED VIEW later;
-- @check
EXECUTE total;
REFRESH MATERIALIZED VIEW later WITH NO DATA;
-- must raise SQLSTATE 55000
-- @check declined
EXECUTE total;
