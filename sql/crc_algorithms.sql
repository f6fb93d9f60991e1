-- gpu_crc and the CRCs known by name.

-- The CRC of "123456789", from Greg Cook's catalogue of parametrised CRC algorithms, as the
-- Python package crccheck lists it.
CREATE TEMP TABLE published (name text, check_value text);
INSERT INTO published VALUES
    ('CRC-8/AUTOSAR', 'df'), ('CRC-8/BLUETOOTH', '26'), ('CRC-8/CDMA2000', 'da'),
    ('CRC-8/DARC', '15'), ('CRC-8/DVB-S2', 'bc'), ('CRC-8/GSM-A', '37'), ('CRC-8/GSM-B', '94'),
    ('CRC-8/HITAG', 'b4'), ('CRC-8/I-432-1', 'a1'), ('CRC-8/I-CODE', '7e'), ('CRC-8/LTE', 'ea'),
    ('CRC-8/MAXIM-DOW', 'a1'), ('CRC-8/MIFARE-MAD', '99'), ('CRC-8/NRSC-5', 'f7'),
    ('CRC-8/OPENSAFETY', '3e'), ('CRC-8/ROHC', 'd0'), ('CRC-8/SAE-J1850', '4b'),
    ('CRC-8/SMBUS', 'f4'), ('CRC-8/TECH-3250', '97'), ('CRC-8/WCDMA', '25'), ('CRC-16/ARC', 'bb3d'),
    ('CRC-16/CDMA2000', '4c06'), ('CRC-16/CMS', 'aee7'), ('CRC-16/DDS-110', '9ecf'),
    ('CRC-16/DECT-R', '007e'), ('CRC-16/DECT-X', '007f'), ('CRC-16/DNP', 'ea82'),
    ('CRC-16/EN-13757', 'c2b7'), ('CRC-16/GENIBUS', 'd64e'), ('CRC-16/GSM', 'ce3c'),
    ('CRC-16/IBM-3740', '29b1'), ('CRC-16/IBM-SDLC', '906e'), ('CRC-16/ISO-IEC-14443-3-A', 'bf05'),
    ('CRC-16/KERMIT', '2189'), ('CRC-16/LJ1200', 'bdf4'), ('CRC-16/M17', '772b'),
    ('CRC-16/MAXIM-DOW', '44c2'), ('CRC-16/MCRF4XX', '6f91'), ('CRC-16/MODBUS', '4b37'),
    ('CRC-16/NRSC-5', 'a066'), ('CRC-16/OPENSAFETY-A', '5d38'), ('CRC-16/OPENSAFETY-B', '20fe'),
    ('CRC-16/PROFIBUS', 'a819'), ('CRC-16/RIELLO', '63d0'), ('CRC-16/SPI-FUJITSU', 'e5cc'),
    ('CRC-16/T10-DIF', 'd0db'), ('CRC-16/TELEDISK', '0fb3'), ('CRC-16/TMS37157', '26b1'),
    ('CRC-16/UMTS', 'fee8'), ('CRC-16/USB', 'b4c8'), ('CRC-16/XMODEM', '31c3'),
    ('CRC-24/BLE', 'c25a56'), ('CRC-24/FLEXRAY-A', '7979bd'), ('CRC-24/FLEXRAY-B', '1f23b8'),
    ('CRC-24/INTERLAKEN', 'b4f3e6'), ('CRC-24/LTE-A', 'cde703'), ('CRC-24/LTE-B', '23ef52'),
    ('CRC-24/OPENPGP', '21cf02'), ('CRC-24/OS-9', '200fa5'), ('CRC-32/AIXM', '3010bf7f'),
    ('CRC-32/AUTOSAR', '1697d06a'), ('CRC-32/BASE91-D', '87315576'), ('CRC-32/BZIP2', 'fc891918'),
    ('CRC-32/CD-ROM-EDC', '6ec2edc4'), ('CRC-32/CKSUM', '765e7680'), ('CRC-32/ISCSI', 'e3069283'),
    ('CRC-32/ISO-HDLC', 'cbf43926'), ('CRC-32/JAMCRC', '340bc6d9'), ('CRC-32/MEF', 'd2c22f51'),
    ('CRC-32/MPEG-2', '0376e6e7'), ('CRC-32/XFER', 'bd0be338'), ('CRC-40/GSM', 'd4164fc646'),
    ('CRC-64/ECMA-182', '6c40df5f0b497347'), ('CRC-64/GO-ISO', 'b90956c775a41001'),
    ('CRC-64/MS', '75d4b74f024eceea'), ('CRC-64/NVME', 'ae8b14860a799888'),
    ('CRC-64/REDIS', 'e9c6d914c4b8d9ca'), ('CRC-64/WE', '62ec59e3f1a4f00a'),
    ('CRC-64/XZ', '995dc9bbdf1939fa');

-- Each algorithm gives its published value, and the view shows it. The catalogue lacks Mode S:
-- crc_records checks that one on an ADS-B message.
SELECT count(*) >= 12 AS listed,
       string_agg(a.name, ', ') FILTER (WHERE p.name IS NULL) AS unpublished,
       string_agg(a.name, ', ') FILTER (WHERE encode(a.check_value, 'hex') <> p.check_value
           OR encode(gpu_crc('123456789', a.name, 'big'), 'hex') <> p.check_value) AS wrong
FROM gpuagg_crc_algorithms a LEFT JOIN published p ON p.name = ANY (a.name || a.aliases);

SELECT name, gpu_crc('123456789', name, 'big') AS big, gpu_crc('123456789', name) AS auto
FROM unnest('{CRC-8/SMBUS, CRC-8/MAXIM-DOW, CRC-8/NRSC-5, CRC-16/MODBUS, CRC-16/XMODEM,
              CRC-16/IBM-3740, CRC-16/KERMIT, CRC-24/MODE-S, CRC-32, CRC-32C, CRC-32/MPEG-2,
              CRC-64/XZ}'::text[]) name;

-- The listed algorithms, and random ones of each width and each kind of reflection.
CREATE FUNCTION pg_temp.from_hex(hex text) RETURNS bigint LANGUAGE sql
RETURN ('x' || lpad(replace(hex, '0x', ''), 16, '0'))::bit(64)::bigint;

CREATE TEMP VIEW algorithms AS
SELECT *, format('width=%s poly=%s init=%s refin=%s refout=%s xorout=%s',
                 width, poly, init, refin::text, refout::text, xorout) AS parameters
FROM (SELECT name, width, poly, init, refin, refout, xorout FROM gpuagg_crc_algorithms
      UNION ALL
      SELECT NULL, 8 * bytes, '0x' || encode(noise_bytes(bytes - 1, 1), 'hex') || '1d',
             '0x' || encode(noise_bytes(bytes, 2), 'hex'), refin, refout,
             '0x' || encode(noise_bytes(bytes, 3), 'hex')
      FROM generate_series(1, 8) bytes, unnest('{f,t}'::boolean[]) refin,
           unnest('{f,t}'::boolean[]) refout) a;

-- Against the bit-by-bit CRC, in each byte order.
SELECT count(*) > 500 AS checked, string_agg(DISTINCT parameters, E'\n') FILTER (WHERE (
           gpu_crc(data, parameters, 'big') = big
           AND gpu_crc(data, parameters, 'little') = reversed(big)
           AND gpu_crc(data, coalesce(name, parameters))
               = CASE WHEN refout THEN reversed(big) ELSE big END) IS NOT TRUE) AS failures
FROM algorithms, unnest('{0,1,3,7,8,9,16,17,65,259}'::int[]) size, noise_bytes(size, size) data,
     plain_crc(data, width, pg_temp.from_hex(poly), pg_temp.from_hex(init), refin, refout,
               pg_temp.from_hex(xorout)) big;

-- A payload followed by its CRC passes, and fails once a bit is flipped.
SELECT string_agg(parameters, E'\n') FILTER (WHERE (
           gpu_crc_count(record, length(record), parameters) = 1
           AND gpu_crc_count(set_bit(record, 13, 1 - get_bit(record, 13)), length(record),
                             parameters) = 0) IS NOT TRUE) AS failures
FROM algorithms, LATERAL (SELECT 'payload' || gpu_crc('payload', parameters) AS record) r;
SELECT * FROM ran('backend');

-- Each name and alias is unique and leads to its own algorithm.
SELECT count(*) = count(DISTINCT upper(translate(alias, ' -_/', ''))) AS all_unique,
       string_agg(alias, ', ')
           FILTER (WHERE gpu_crc('123456789', alias, 'big') <> check_value) AS failures
FROM gpuagg_crc_algorithms, unnest(name || aliases) alias;

-- Spellings
SELECT spelling, gpu_crc('123456789', spelling)
FROM unnest(ARRAY['crc-16/modbus', 'CRC16_MODBUS', ' Crc 16 Modbus ', 'MODBUS', 'crc32',
                  'CRC-16/CCITT-FALSE',
                  'width=16 poly=0x8005 init=0xffff refin=true refout=true xorout=0',
                  'xorout=0 refout=true refin=true init=65535 poly=0x8005 width=16',
                  'Width = 16, Poly = 32773, Init = 0XFFFF, RefIn = True',
                  'width=16 poly=0x8005 init=0xffff refout=true',
                  'name="My own CRC" width=16 poly=0x8005 init=0xffff refin=t check=0x4b37',
                  'width=16 poly=8005 init=0xffff refin=true check=0xed6a',
                  'width=16 poly=0xa001 init=0xffff refin=true check=0x3d7b']) spelling;
SELECT count(*) > 70 AS checked, bool_and(check_value = gpu_crc('123456789', line, 'big')) AS same
FROM gpuagg_crc_algorithms JOIN algorithms USING (name),
     format('%s check=0x%s', parameters, encode(check_value, 'hex')) line;
SELECT gpu_crc('123456789') AS by_default, gpu_crc('123456789', 'CRC-32', ' BIG ') AS big,
       gpu_crc('123456789', 'CRC-16/XMODEM', 'Little') AS little, gpu_crc('', 'CRC-32') AS empty,
       gpu_crc(NULL) IS NULL AS null_data;
