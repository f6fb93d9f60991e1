-- gpu_crc_filter, gpu_crc_compact and gpu_crc_count.

-- The second of three records is damaged.
\set records '''\\x01020348aabbcc0000000107''::bytea'
SELECT * FROM gpu_crc_filter(:records);
SELECT * FROM gpu_crc_filter(:records, valid => false);
SELECT gpu_crc_compact(:records), gpu_crc_count(:records);

-- A Modbus request and an ADS-B message, found in a raw capture.
SELECT * FROM gpu_crc_filter('\xffee01030000000ac5cd77', 8, 'CRC-16/MODBUS', stride => 1);
SELECT *
FROM gpu_crc_filter('\x5a8d4840d6202cc371c32ce0576098a5', 14, 'CRC-24/MODE-S', stride => 1);

-- Zero padding passes, unless a prefix rules it out. A sync word can be left out of the CRC.
SELECT gpu_crc_count('\x000000000000', stride => 1) AS padding,
       gpu_crc_count('\x000000000000', stride => 1, prefix => '\x7e') AS with_prefix,
       gpu_crc_count('\x7e01020348', 5, prefix => '\x7e', skip => 1) AS with_skip,
       gpu_crc_count('\x7e01020348', 5, prefix => '\x7e') AS without_skip,
       gpu_crc_count(:records, prefix => '\x01020348') AS whole_record_as_prefix;

-- Empty, too short for one window, a stride past the end, and NULL.
SELECT data, stride, gpu_crc_count(data, stride => stride), gpu_crc_compact(data, stride => stride),
       (SELECT count(*) FROM gpu_crc_filter(data, stride => stride)) AS rows
FROM (VALUES (''::bytea, 0), ('', 1), ('\x000000', 1), ('\x0000000000', 2147483647), (NULL, 0))
    AS cases (data, stride);
SELECT * FROM ran('backend');

-- Directly against the bit-by-bit CRC.
SELECT count(*) > 0 AS has_hits,
       array_agg(at::bigint) = ARRAY(SELECT byte_offset
                                     FROM gpu_crc_filter(noise_bytes(8000, 1), stride => 1)) AS same
FROM noise_bytes(8000, 1) data, generate_series(0, 7996) at
WHERE plain_crc(substr(data, at + 1, 3), 8, 7, 0, false, false, 0) = substr(data, at + 4, 1);

-- Noise of so many windows, with frames in it. The first and the last window hold good frames,
-- where both fit. Some of the others lack the prefix, and some are damaged.
CREATE FUNCTION pg_temp.capture(windows int, record_size int, crc text, stride int,
                                byte_order text, prefix bytea, skip int)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    payload CONSTANT int := record_size - length(gpu_crc('', crc));
    spacing CONSTANT int := (record_size + stride - 1) / stride * stride;
    last_window CONSTANT int := (windows - 1) * stride;
    frames bytea[];
    body bytea;
BEGIN
    FOR i IN 0 .. 15 LOOP
        body := substr(CASE WHEN i % 4 = 3 THEN '' ELSE prefix END || noise_bytes(payload, i),
                       1, payload);
        body := body || gpu_crc(substr(body, skip + 1), crc, byte_order);
        IF i % 3 = 2 THEN
            body := set_bit(body, pick(i, 1, 8 * record_size),
                            1 - get_bit(body, pick(i, 1, 8 * record_size)));
        END IF;
        frames[i] := body || noise_bytes(spacing - record_size + i % 2 * stride, -i);
    END LOOP;
    SELECT frames[0] || string_agg(frames[pick(i, windows, 16)], '') INTO body
    FROM generate_series(0, last_window / spacing) i;
    RETURN substr(body, 1, last_window) || substr(frames[0], 1, record_size)
        || noise_bytes(windows % stride, 0);
END $$;

CREATE TEMP TABLE crcs (crc text, bytes int);
INSERT INTO crcs VALUES
    ('CRC-8/SMBUS', 1), ('CRC-8/MAXIM-DOW', 1), ('CRC-8/NRSC-5', 1), ('CRC-16/MODBUS', 2),
    ('CRC-16/IBM-3740', 2), ('CRC-24/MODE-S', 3), ('CRC-32C', 4), ('CRC-32/MPEG-2', 4),
    ('CRC-64/XZ', 8),
    ('width=8 poly=0x2f init=0x12 refin=false refout=true xorout=0x34', 1),
    ('width=16 poly=0x1021 init=0x1234 refin=true refout=false xorout=0x00ff', 2),
    ('width=24 poly=0x00065b init=0x555555 refin=true refout=true xorout=1', 3),
    ('width=40 poly=0x0004820009 init=0 refin=false refout=false xorout=0xffffffffff', 5),
    ('width=48 poly=0x8a3c0f1b2d47 init=0x0123456789ab refin=true refout=false xorout=7', 6),
    ('width=56 poly=0x91b2c3d4e5f607 init=1 refin=true refout=true xorout=0', 7),
    ('width=64 poly=0x42f0e1eba9ea3693 init=0xfedcba98765432 refin=false refout=true xorout=5', 8);

-- The kernels differ by record size and stride: both sides of each limit, with each CRC and option.
SELECT record_size, stride, count(*) AS cases,
       string_agg(concat_ws(' ', crc, byte_order, prefix, skip), E'\n') FILTER (WHERE (
           gpu_crc_count(data, record_size, crc, stride, true, byte_order, prefix, skip) > 0
           AND crc_matches(data, record_size, crc, stride, true, byte_order, prefix, skip)
           AND crc_matches(data, record_size, crc, stride, false, byte_order, prefix, skip)
       ) IS NOT TRUE) AS failures
FROM (VALUES (2, 1), (3, 3), (4, 1), (4, 4), (4, 8), (9, 1), (12, 20), (14, 2), (16, 1), (16, 16),
             (17, 1), (33, 3), (64, 1), (64, 64), (65, 1), (100, 2), (131, 4), (188, 188), (300, 7))
         AS layouts (record_size, stride),
     crcs,
     (VALUES ('auto', ''::bytea, 0), ('big', '\x7e', 1), ('little', '', 2),
             ('little', '\xaa55', 0), ('big', '\x0102030405060708090a', 3))
         AS options (byte_order, prefix, skip),
     LATERAL (SELECT pg_temp.capture(record_size / stride + 70, record_size, crc, stride,
                                     byte_order, prefix, skip) AS data
              WHERE record_size > skip + bytes AND record_size >= length(prefix) + bytes
              OFFSET 0) c
GROUP BY 1, 2 ORDER BY 1, 2;
SELECT * FROM ran();

-- Each kernel, around the edges of its tiles.
SELECT record_size, stride, count(*) AS cases,
       string_agg(windows::text, ', ') FILTER (WHERE (
           crc_matches(data, record_size, crc, stride, true)
           AND gpu_crc_count(data, record_size, crc, stride)
               + gpu_crc_count(data, record_size, crc, stride, false) = windows
       ) IS NOT TRUE) AS failures
FROM (VALUES (4, 4, 'CRC-8/SMBUS', 65535), (14, 1, 'CRC-24/MODE-S', 65537),
             (40, 2, 'CRC-16/MODBUS', 65536), (100, 1, 'CRC-32', 65537),
             (24, 24, 'CRC-64/XZ', 65537)) AS layouts (record_size, stride, crc, most_windows),
     unnest('{1,2,31,32,33,1023,1024,1025,8191,8192,8193}'::int[] || most_windows) windows,
     pg_temp.capture(windows, record_size, crc, stride, 'auto', '', 0) data
GROUP BY 1, 2 ORDER BY 1, 2;

-- All hits and no hits: zeros pass a CRC that starts from zero.
SELECT record_size, stride, string_agg(windows::text, ', ') FILTER (WHERE (
           gpu_crc_count(data, record_size, 'CRC-16/XMODEM', stride) = windows
           AND length(gpu_crc_compact(data, record_size, 'CRC-16/XMODEM', stride))
               = windows * record_size
           AND gpu_crc_count(data, record_size, 'CRC-16/XMODEM', stride, false) = 0
           AND gpu_crc_compact(data, record_size, 'CRC-16/XMODEM', stride, false) = ''
           AND NOT EXISTS (SELECT FROM gpu_crc_filter(data, record_size, 'CRC-16/XMODEM', stride,
                                                      false))
       ) IS NOT TRUE) AS failures
FROM (VALUES (4, 4), (14, 1), (40, 2), (100, 1), (24, 24)) AS layouts (record_size, stride),
     unnest('{1,33,1025,65535,65536,65537}'::int[]) windows,
     decode(repeat('00', (windows - 1) * stride + record_size), 'hex') data
GROUP BY 1, 2 ORDER BY 1, 2;

-- The longest record.
SELECT stride, ARRAY(SELECT byte_offset
                     FROM gpu_crc_filter(lead || record || record, 1048576, 'CRC-32', stride))
FROM noise_bytes(1048572, 1) payload,
     LATERAL (SELECT payload || gpu_crc(payload, 'CRC-32') AS record) r,
     (VALUES (0, ''::bytea), (1, 'abc')) AS cases (stride, lead);
SELECT * FROM ran();
