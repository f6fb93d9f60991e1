-- Values in each form that PostgreSQL stores or passes, and where each form runs.

CREATE FUNCTION pg_temp.all_match(arr anyarray, operand anyelement) RETURNS boolean
LANGUAGE sql AS $$
    SELECT extremes_match(arr) AND top_k_matches(arr, 3) AND filter_matches(arr, '<', operand)
       AND sum_matches(arr)
$$;

-- Small values stay in the backend. The first column puts those with a short header out of
-- alignment.
CREATE TABLE small (form text, arr bigint[], data bytea);
INSERT INTO small VALUES ('short header', '{3,NULL,-1,2}', '\x0102034800000001');
INSERT INTO small
SELECT form, ARRAY(SELECT noise(i % period, 1) FROM generate_series(1, size) i),
       (SELECT string_agg(int4send((noise(i % period, 1) >> 32)::int), '')
        FROM generate_series(1, size) i)
FROM (VALUES ('inline', 50, 50), ('inline, compressed', 2000, 3), ('out of line', 5000, 5000),
             ('out of line, compressed', 12000, 200)) AS forms (form, size, period);
SELECT form, pg_column_compression(arr) IS NOT NULL AS compressed,
       pg_temp.all_match(arr, 0::bigint), crc_matches(data, 4, 'CRC-8/SMBUS', 0, true)
FROM small;
SELECT * FROM ran('backend');

-- PL/pgSQL passes an array that it has changed in expanded form.
DO $$
DECLARE
    arr int[] := '{5,6}';
BEGIN
    arr[-1] := 7;
    arr[4] := 1;
    RAISE NOTICE '% has argmin %, sum %', arr, gpu_argmin(arr), gpu_sum(arr);
END $$;
SELECT * FROM ran('backend');

-- Large values go to the engine, in slices of 512 kB. A bitmap of NULLs shifts the elements
-- against those slices.
CREATE TABLE large (form text, arr bigint[]);
ALTER TABLE large ALTER arr SET STORAGE EXTERNAL;
INSERT INTO large SELECT 'uncompressed', array_agg(noise(i, 1)) FROM generate_series(1, 131073) i;
INSERT INTO large
SELECT 'uncompressed, NULLs',
       with_lower_bound(array_agg(CASE WHEN pick(i, 2, 10) > 0 THEN noise(i, 3) END), -1000)
FROM generate_series(1, 150001) i;
ALTER TABLE large ALTER arr SET STORAGE EXTENDED, ALTER arr SET COMPRESSION pglz;
INSERT INTO large
SELECT 'pglz, NULLs', array_agg(nullif(pick(i, 4, 1000), 7) - 500) FROM generate_series(1, 70001) i;
-- A server built without lz4 uses pglz again.
DO $$
BEGIN
    ALTER TABLE large ALTER arr SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END $$;
INSERT INTO large SELECT 'lz4', array_agg(pick(i, 5, 1000) - 500) FROM generate_series(1, 70001) i;

SELECT form, pg_column_compression(arr) IS NOT NULL AS compressed,
       pg_temp.all_match(arr, -490::bigint)
FROM large;
SELECT * FROM ran('engine');

-- The other widths, with the extremes in the last slice.
CREATE TABLE widths (smallints smallint[], reals real[], mask boolean[]);
ALTER TABLE widths ALTER smallints SET STORAGE EXTERNAL, ALTER reals SET STORAGE EXTERNAL,
    ALTER mask SET STORAGE EXTERNAL;
INSERT INTO widths VALUES (
    array_fill(2::smallint, '{600000}') || '{NULL,1,3}',
    array_fill(0.5::real, '{300000}') || '{-1,2}',
    true || array_fill(false, '{1100000}') || '{NULL,t}');
SELECT gpu_argmin(smallints), gpu_argmax(smallints), gpu_sum(smallints), gpu_argmin(reals),
       gpu_sum(reals), gpu_count(reals, '=', 0.5),
       ARRAY(SELECT e FROM gpu_enumerate(mask, 5) e) AS enumerated
FROM widths;
SELECT * FROM ran('engine');

-- Pairs: both stored, one value twice, and one of the two computed.
CREATE TABLE pairs (labels int[], vals bigint[]);
INSERT INTO pairs
SELECT array_agg(nullif(pick(i, 1, 100), 0)), array_agg(nullif(pick(i, 2, 1000), 0))
FROM generate_series(1, 70001) i;
SELECT group_by_matches(labels, vals), group_agg_matches(labels, vals),
       group_agg_matches(labels, labels) AS same_value,
       group_agg_matches(labels[:], vals) AS computed_labels
FROM pairs;
SELECT * FROM ran('engine');

-- Frames at and across the edges of the slices.
CREATE TABLE captures (form text, data bytea);
ALTER TABLE captures ALTER data SET STORAGE EXTERNAL;
CREATE FUNCTION pg_temp.gap(size int) RETURNS bytea LANGUAGE sql
RETURN substr(decode(repeat(encode(noise_bytes(499, 2), 'hex'), size / 499 + 1), 'hex'), 1, size);
CREATE TEMP VIEW capture AS
SELECT frame || pg_temp.gap(524288 - 150) || frame || pg_temp.gap(524288 - 51) || frame
       || pg_temp.gap(524288 - 199) || frame || frame AS data
FROM (SELECT noise_bytes(92, 1) || gpu_crc(noise_bytes(92, 1), 'CRC-64/XZ') AS frame) f;
INSERT INTO captures SELECT 'uncompressed', data FROM capture;
ALTER TABLE captures ALTER data SET STORAGE EXTENDED;
INSERT INTO captures SELECT 'compressed', data FROM capture;

SELECT form, pg_column_compression(data) IS NOT NULL AS compressed,
       ARRAY(SELECT byte_offset FROM gpu_crc_filter(data, 100, 'CRC-64/XZ', 1)) AS offsets,
       gpu_crc_compact(data, 100, 'CRC-64/XZ', 1)
           = decode(repeat(encode(substr(data, 1, 100), 'hex'), 5), 'hex') AS compacted,
       crc_matches(data, 50, 'CRC-8/NRSC-5', 37, true) AS sparse,
       crc_matches(data, 50, 'CRC-8/NRSC-5', 37, false) AS dense,
       gpu_crc(data, 'CRC-32') = gpu_crc(data || ''::bytea, 'CRC-32') AS crc
FROM captures;
SELECT * FROM ran('engine');

DROP TABLE small, large, widths, pairs, captures;
