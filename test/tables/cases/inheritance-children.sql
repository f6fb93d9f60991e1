-- Only the parent table is read although the query covers its inheritance children.
CREATE TABLE vehicles (id int, wheels int, weight int);
CREATE TABLE lorries (axles int) INHERITS (vehicles);
INSERT INTO vehicles SELECT g, 2 + g % 3, g % 700 FROM generate_series(1, 4000) g;
INSERT INTO lorries SELECT g, 4 + g % 3, 5000 + g % 700, 3 FROM generate_series(4001, 10000) g;
VACUUM ANALYZE vehicles;
-- @cache vehicles
-- @check declined
SELECT count(*), sum(weight) FROM vehicles;
-- @check scan
SELECT wheels, count(*) FROM vehicles WHERE weight > 100 GROUP BY wheels ORDER BY wheels;
-- @check
SELECT count(*), sum(weight) FROM ONLY vehicles;
ALTER TABLE lorries NO INHERIT vehicles;
ANALYZE vehicles;
PREPARE fleet AS SELECT count(*), sum(weight) FROM vehicles;
-- @check
EXECUTE fleet;
ALTER TABLE lorries INHERIT vehicles;
-- @check declined
EXECUTE fleet;
