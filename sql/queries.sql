-- The functions inside larger queries, where state kept between calls could go stale.

CREATE TABLE readings AS
SELECT id, ARRAY(SELECT pick(i, id, 100) FROM generate_series(1, id % 20) i) AS arr
FROM generate_series(1, 2000) id;

-- The arguments change from row to row.
SELECT count(*) FILTER (WHERE gpu_count(arr, op, id % 100)
           = (SELECT count(*) FROM unnest(arr) v
              WHERE CASE op WHEN '<' THEN v < id % 100 ELSE v >= id % 100 END)) AS right_counts
FROM readings, LATERAL (SELECT CASE id % 3 WHEN 0 THEN '<' ELSE '>=' END AS op) o;

-- So does an operand of another type, or of none.
SELECT count(*) FILTER (WHERE gpu_count(arr, '<', id % 100 + 0.5)
           = (SELECT count(*) FROM unnest(arr) v WHERE v <= id % 100)) AS right_counts
FROM readings;
SELECT operand, gpu_count('{1,2,3}'::int[], '<', operand::unknown)
FROM unnest('{2,3}'::text[]) operand;
SELECT gpuagg_stats_reset();

SELECT crc, byte_order, gpu_crc_count('123456789'::bytea || '\x374b'::bytea, 11, crc,
                                      byte_order => byte_order)
FROM (VALUES ('CRC-16/MODBUS', 'auto'), ('CRC-16/MODBUS', 'big'), ('CRC-16/KERMIT', 'little'),
             ('CRC-16/MODBUS', 'little')) AS cases (crc, byte_order);

-- In the select list, abandoned early, and rescanned.
SELECT gpu_smallest('{3,1,2}'::int[], 2), gpu_filter('{3,1,2}'::int[], '>', 0);
SELECT gpu_enumerate(array_fill(true, '{100000}')) LIMIT 2;
SELECT count(*) FILTER (WHERE (SELECT gpu_filter(arr, '>=', 0) LIMIT 1)::text
                              = (1, arr[1])::text) AS first_rows
FROM readings;

-- Two cursors, with other calls between their rows.
BEGIN;
DECLARE ones CURSOR FOR SELECT gpu_filter(array_fill(1, '{50000}'), '=', 1);
DECLARE groups CURSOR FOR SELECT gpu_group_by('{2,1,2}'::int[]);
FETCH ones;
FETCH groups;
SELECT gpu_sum(array_fill(7, '{50000}'));
MOVE 49998 IN ones;
FETCH ones;
FETCH groups;
COMMIT;

SET plan_cache_mode = force_generic_plan;
PREPARE above (real[], numeric) AS SELECT gpu_count($1, '>', $2);
EXECUTE above('{1,2,3}', 1.5);
EXECUTE above('{1,2,3}', 2.5);

CREATE INDEX ON readings (gpu_argmin(arr));
SET enable_seqscan = off;
SELECT count(*) = (SELECT count(*) FROM readings
                   WHERE array_position(arr, (SELECT min(v) FROM unnest(arr) v)) = 3) AS by_index
FROM readings WHERE gpu_argmin(arr) = 3;
RESET enable_seqscan;
SELECT * FROM ran('backend');

DROP TABLE readings;
