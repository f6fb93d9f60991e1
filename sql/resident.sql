-- A large stored value stays in the engine, and is never taken for another.

-- 1.2 MB whose least element is at the given subscript. All have the same size.
CREATE FUNCTION pg_temp.least_at(at int) RETURNS int[] LANGUAGE sql
RETURN array_fill(1, ARRAY[at - 1]) || 0 || array_fill(1, ARRAY[300000 - at]);

CREATE TEMP VIEW reuse AS
SELECT sum(calls) AS calls, sum(resident_calls) AS resident_calls FROM gpuagg_stats;

CREATE TABLE kept (id int, arr int[]) WITH (autovacuum_enabled = off);
ALTER TABLE kept ALTER arr SET STORAGE EXTERNAL;
INSERT INTO kept VALUES (1, pg_temp.least_at(10));

-- Only the first call loads it, whatever the function and its arguments.
SELECT gpu_argmin(arr) FROM kept;
TABLE reuse;
SELECT gpu_argmin(arr), gpu_sum(arr), gpu_count(arr, '<', 1), gpu_count(arr, '>', 0) FROM kept;
TABLE reuse;
SELECT * FROM ran('engine');

-- An update of another column keeps the value.
UPDATE kept SET id = 2;
SELECT gpu_argmin(arr) FROM kept;
TABLE reuse;
SELECT * FROM ran('engine');

-- Each of these brings a new value.
UPDATE kept SET arr[5] = -1;
SELECT gpu_argmin(arr) AS updated FROM kept;

DELETE FROM kept;
SELECT count(gpu_argmin(arr)) AS deleted FROM kept;
VACUUM kept;
INSERT INTO kept VALUES (1, pg_temp.least_at(20));
SELECT gpu_argmin(arr) AS in_vacuumed_space FROM kept;

TRUNCATE kept;
INSERT INTO kept VALUES (1, pg_temp.least_at(30));
SELECT gpu_argmin(arr) AS truncated FROM kept;

BEGIN;
UPDATE kept SET arr = pg_temp.least_at(40);
SELECT gpu_argmin(arr) AS uncommitted FROM kept;
TRUNCATE kept;
INSERT INTO kept VALUES (1, pg_temp.least_at(50));
SELECT gpu_argmin(arr) AS truncated_once FROM kept;
-- A second TRUNCATE in a transaction keeps the table's file.
TRUNCATE kept;
INSERT INTO kept VALUES (1, pg_temp.least_at(60));
SELECT gpu_argmin(arr) AS truncated_twice FROM kept;
ROLLBACK;
TABLE reuse;
SELECT * FROM ran('engine');

-- The value outlives the rollback, freezing and a rewrite of its table.
SELECT gpu_argmin(arr) AS rolled_back FROM kept;
VACUUM FREEZE kept;
SELECT gpu_argmin(arr) AS frozen FROM kept;
VACUUM FULL kept;
SELECT gpu_argmin(arr) AS rewritten FROM kept;
ALTER TABLE kept ALTER arr TYPE real[];
SELECT gpu_argmin(arr) AS retyped, gpu_sum(arr) FROM kept;

-- A cursor still sees the old value after an update.
BEGIN;
DECLARE old_rows CURSOR FOR SELECT gpu_argmin(arr) AS before_update FROM kept;
UPDATE kept SET arr = pg_temp.least_at(70);
SELECT gpu_argmin(arr) AS after_update FROM kept;
FETCH old_rows;
COMMIT;
SELECT * FROM ran('engine');

-- Compressed values, in many rows of a temporary table.
CREATE TEMP TABLE many AS SELECT id, pg_temp.least_at(id) AS arr FROM generate_series(1, 8) id;
SELECT count(*) FILTER (WHERE gpu_argmin(arr) = id) AS first_pass FROM many;
SELECT count(*) FILTER (WHERE gpu_argmin(arr) = id) AS second_pass FROM many;
TABLE reuse;
SELECT * FROM ran('engine');

-- A bytea, under other CRC arguments.
CREATE TABLE zeros AS SELECT decode(repeat('00', 1200000), 'hex') AS data;
SELECT gpu_crc_count(data) FROM zeros;
SELECT gpu_crc_count(data, 6, 'CRC-16/XMODEM', 1), gpu_crc_compact(data, 8, 'CRC-32C') FROM zeros;
TABLE reuse;
SELECT * FROM ran('engine');

-- A computed value is not kept.
SELECT gpu_crc_count(data || '\x00000001'), gpu_crc_count(data || '\x00000000') FROM zeros;
TABLE reuse;
SELECT * FROM ran();

DROP TABLE kept, zeros;
