-- Relations that are not ordinary logged tables, or columns that are not stored plainly, are read as if they were.
CREATE TEMPORARY TABLE passing AS SELECT g AS id FROM generate_series(1, 3000) g;
CREATE UNLOGGED TABLE unlogged AS SELECT g AS id FROM generate_series(1, 3000) g;
CREATE TABLE parted (id int, region int) PARTITION BY LIST (region);
CREATE TABLE north PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE south (spare int, region int, id int);
ALTER TABLE south DROP COLUMN spare;
ALTER TABLE parted ATTACH PARTITION south DEFAULT;
INSERT INTO parted SELECT g, g % 3 FROM generate_series(1, 6000) g;
CREATE TABLE derived (id int, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO derived SELECT generate_series(1, 3000);
CREATE TABLE bare AS SELECT FROM generate_series(1, 3000);
-- @cache north
-- @cache south
-- @cache derived
-- @check
SELECT count(*), sum(id) FROM passing WHERE id > 7;
-- @check
SELECT count(*), sum(id) FROM unlogged WHERE id > 7;
-- @check scan
SELECT region, count(*), sum(id) FROM parted WHERE id > 7 GROUP BY region ORDER BY region;
-- @check scan
SELECT id, region FROM parted WHERE id < 7 ORDER BY id;
-- @check
SELECT region, sum(id) FROM south GROUP BY region ORDER BY region;
SET enable_partitionwise_aggregate = on;
-- @check declined
SELECT region, count(*), avg(id) FROM parted GROUP BY region ORDER BY region;
-- @check declined
SELECT id % 2, count(*), avg(id) FROM parted GROUP BY 1 ORDER BY 1;
-- @check
SELECT sum(twice) FROM derived WHERE twice > id + 5;
-- @check
SELECT count(*) FROM bare;
-- @check declined
SELECT count(*) FROM pg_class WHERE relname = 'bare';
