-- Samples and plain-SQL equivalents for the other tests. The tests print verdicts, so that one
-- expected output serves each PostgreSQL version and each value of gpuagg.engine.

-- JIT only slows these queries, and the counters of parallel workers arrive late.
ALTER DATABASE :"DBNAME" SET jit = off;
ALTER DATABASE :"DBNAME" SET max_parallel_workers_per_gather = 0;
ALTER DATABASE :"DBNAME" SET work_mem = '64MB';
SET jit = off;

-- Where each operation ran since the last call. "as configured" is on the kernels that
-- gpuagg.engine implies, in the given process if any, without a fallback. Under "gpu" all work
-- is the engine's.
CREATE FUNCTION ran(expected_process text DEFAULT NULL)
RETURNS TABLE (operation text, engine text) LANGUAGE plpgsql AS $$
DECLARE
    setting CONSTANT text := current_setting('gpuagg.engine');
BEGIN
    RETURN QUERY
    SELECT DISTINCT s.operation COLLATE "C", CASE
        WHEN s.fallback_reason IS NOT NULL THEN 'UNEXPECTED: ' || s.fallback_reason
        WHEN s.engine = 'postgres' THEN 'postgres'
        WHEN CASE setting
            WHEN 'gpu' THEN s.engine = 'gpu' AND s.process = 'engine'
            ELSE s.process = coalesce(expected_process, s.process)
                AND (s.engine = 'cpu' OR (setting = 'auto' AND s.process = 'engine'))
        END THEN 'as configured'
        ELSE format('UNEXPECTED: %s in the %s', s.engine, s.process)
    END COLLATE "C"
    FROM gpuagg_stats s
    ORDER BY 1, 2;
    PERFORM gpuagg_stats_reset();
END $$;

-- Random data that is the same in each run.
CREATE FUNCTION noise(i bigint, seed bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashint8extended(i, seed);

CREATE FUNCTION pick(i bigint, seed bigint, choices int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (noise(i, seed) & 2147483647) % choices;

CREATE FUNCTION noise_bytes(size int, seed bigint) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN (SELECT substr(string_agg(sha512(int8send(seed) || int4send(i)), ''), 1, size)
        FROM generate_series(0, size / 64) i);

-- The CRC, bit by bit, as a big-endian number.
CREATE FUNCTION plain_crc(data bytea, width int, poly bigint, init bigint, refin boolean,
                          refout boolean, xorout bigint)
RETURNS bytea LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    register bigint := init;
    result bigint := 0;
    byte int;
BEGIN
    FOR i IN 0 .. length(data) - 1 LOOP
        byte := get_byte(data, i);
        FOR b IN 0 .. 7 LOOP
            register := (register << 1) # (poly * (1 &
                ((register >> (width - 1)) # (byte >> CASE WHEN refin THEN b ELSE 7 - b END))));
        END LOOP;
    END LOOP;
    FOR b IN 0 .. width - 1 LOOP
        result := result
            | (((register >> b) & 1) << CASE WHEN refout THEN width - 1 - b ELSE b END);
    END LOOP;
    RETURN substr(int8send(result # xorout), 9 - width / 8);
END $$;

CREATE FUNCTION reversed(data bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(substr(data, i, 1), '') FROM generate_series(length(data), 1, -1) i);

-- Whether the three record functions select the windows that plain SQL does. It relies on
-- gpu_crc, which crc_algorithms checks against plain_crc, as that is too slow for many windows.
CREATE FUNCTION crc_matches(data bytea, record_size int, crc text, stride int, valid boolean,
                            byte_order text DEFAULT 'auto', prefix bytea DEFAULT '',
                            skip int DEFAULT 0)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    payload CONSTANT int := record_size - length(gpu_crc('', crc));
    detoasted CONSTANT bytea := data || ''::bytea;
    offsets bigint[];
    records bytea;
BEGIN
    SELECT array_agg(at), coalesce(string_agg(r, ''), '') INTO offsets, records
    FROM (SELECT at, substr(detoasted, at + 1, record_size) AS r
          FROM generate_series(0, length(detoasted) - record_size,
                               coalesce(nullif(stride, 0), record_size)) at OFFSET 0) windows
    WHERE substr(r, 1, length(prefix)) = prefix
      AND valid = (substr(r, payload + 1)
                   = gpu_crc(substr(r, skip + 1, payload - skip), crc, byte_order));

    RETURN gpu_crc_count(data, record_size, crc, stride, valid, byte_order, prefix, skip)
            = coalesce(cardinality(offsets), 0)
        AND gpu_crc_compact(data, record_size, crc, stride, valid, byte_order, prefix, skip)
            = records
        AND (SELECT array_agg(byte_offset) IS NOT DISTINCT FROM offsets
                    AND coalesce(string_agg(record, ''), '') = records
             FROM gpu_crc_filter(data, record_size, crc, stride, valid, byte_order, prefix, skip));
END $$;

-- Arrays. Values are compared as text, which tells -0 from 0 and 1.0 from 1.00.

CREATE FUNCTION elements(arr anyarray) RETURNS TABLE (idx int, value anyelement)
LANGUAGE sql IMMUTABLE AS $$ SELECT generate_subscripts(arr, 1), unnest(arr) $$;

CREATE FUNCTION with_lower_bound(arr anyarray, bound int) RETURNS anyarray
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE cardinality(arr) WHEN 0 THEN arr
           ELSE array_fill(arr[1], '{1}', ARRAY[bound]) || arr[2:] END
$$;

CREATE FUNCTION extremes_match(arr anyarray) RETURNS boolean LANGUAGE sql AS $$
    SELECT gpu_argmin(arr) IS NOT DISTINCT FROM (
               SELECT idx FROM elements(arr) WHERE value IS NOT NULL ORDER BY value, idx LIMIT 1)
       AND gpu_argmax(arr) IS NOT DISTINCT FROM (
               SELECT idx FROM elements(arr) WHERE value IS NOT NULL
               ORDER BY value DESC, idx LIMIT 1)
$$;

CREATE FUNCTION top_k_matches(arr anyarray, k int) RETURNS boolean LANGUAGE sql AS $$
    SELECT (SELECT (array_agg(idx), array_agg(value))::text FROM gpu_smallest(arr, k))
         = (SELECT (array_agg(idx), array_agg(value))::text
            FROM (SELECT * FROM elements(arr) WHERE value IS NOT NULL
                  ORDER BY value, idx LIMIT k) best)
       AND (SELECT (array_agg(idx), array_agg(value))::text FROM gpu_largest(arr, k))
         = (SELECT (array_agg(idx), array_agg(value))::text
            FROM (SELECT * FROM elements(arr) WHERE value IS NOT NULL
                  ORDER BY value DESC, idx LIMIT k) best)
$$;

CREATE FUNCTION filter_matches(arr anyarray, op text, operand anyelement) RETURNS boolean
LANGUAGE sql AS $$
    SELECT count(*) = coalesce(gpu_count(arr, op, operand), 0)
       AND (array_agg(idx), array_agg(value))::text
         = (SELECT (array_agg(idx), array_agg(value))::text FROM gpu_filter(arr, op, operand))
    FROM elements(arr)
    WHERE CASE op WHEN '<' THEN value < operand WHEN '<=' THEN value <= operand
                  WHEN '=' THEN value = operand WHEN '<>' THEN value <> operand
                  WHEN '>=' THEN value >= operand WHEN '>' THEN value > operand END
$$;

CREATE FUNCTION enumerate_matches(mask boolean[], first numeric) RETURNS boolean LANGUAGE sql AS $$
    SELECT (SELECT (array_agg(idx), array_agg(number))::text FROM gpu_enumerate(mask, first))
         = (SELECT (array_agg(idx), array_agg(number))::text
            FROM (SELECT idx, first - 1 + row_number() OVER (ORDER BY idx) AS number
                  FROM elements(mask) WHERE value) numbered)
$$;

-- A number as a numeric with all its digits, which a cast from a float does not keep. NULL for
-- other types.
CREATE TABLE powers_of_two (exponent int PRIMARY KEY, power numeric);
WITH RECURSIVE p (exponent, power) AS (
    SELECT 971, 2::numeric ^ 971
    UNION ALL
    SELECT exponent - 1, trim_scale(power * 0.5) FROM p WHERE exponent > -1074)
INSERT INTO powers_of_two SELECT * FROM p;

CREATE FUNCTION exact(v float8) RETURNS numeric LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    bits CONSTANT bigint := ('x' || encode(float8send(abs(v)), 'hex'))::bit(64)::bigint;
    biased CONSTANT int := bits >> 52;
BEGIN
    IF biased = 2047 OR v = 0 THEN
        RETURN v::numeric;
    END IF;
    RETURN sign(v)::int * (bits - ((greatest(biased, 1) - 1)::bigint << 52))
        * (SELECT power FROM powers_of_two WHERE exponent = greatest(biased, 1) - 1075);
END $$;
CREATE FUNCTION exact(v real) RETURNS numeric LANGUAGE sql STABLE RETURN exact(v::float8);
CREATE FUNCTION exact(v smallint) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN v;
CREATE FUNCTION exact(v int) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN v;
CREATE FUNCTION exact(v bigint) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN v;
CREATE FUNCTION exact(v numeric) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN v;
CREATE FUNCTION exact(v anyelement) RETURNS numeric LANGUAGE sql IMMUTABLE
AS 'SELECT NULL::numeric';

CREATE FUNCTION is_float(arr anyarray) RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT pg_typeof(arr) IN ('real[]'::regtype, 'float8[]'::regtype) $$;

-- An exact sum, rounded once. A numeric has no -0.
CREATE FUNCTION rounded(total numeric, only_minus_zeros boolean) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN only_minus_zeros THEN '-0'::float8 ELSE total::float8 END;

CREATE FUNCTION sum_matches(arr anyarray) RETURNS boolean LANGUAGE sql AS $$
    SELECT gpu_sum(arr)::text IS NOT DISTINCT FROM CASE
        WHEN is_float(arr) THEN rounded(sum(exact(v)), bool_and(v::text = '-0'))::text
        ELSE sum(exact(v))::text END
    FROM unnest(arr) v
$$;

-- Labels are compared by equality: any of a group's equal labels may stand for it.
CREATE FUNCTION group_by_matches(labels anyarray, vals anycompatiblearray) RETURNS boolean
LANGUAGE sql AS $$
    WITH plain AS (
        SELECT label, sum(count(*)) OVER (ORDER BY label) - count(*) AS group_offset, count(*),
               array_agg(idx) AS subscripts, array_agg(value) AS elements
        FROM (SELECT generate_subscripts(labels, 1) AS idx, unnest(labels) AS label,
                     unnest(vals) AS value ORDER BY label, idx) pairs
        GROUP BY label ORDER BY label)
    SELECT (SELECT (array_agg(label), array_agg((group_offset, count, elements)::text))
            FROM gpu_group_by(labels))
           IS NOT DISTINCT FROM
           (SELECT (array_agg(label), array_agg((group_offset, count, subscripts)::text))
            FROM plain)
       AND (SELECT (array_agg(label), array_agg((group_offset, count, elements)::text))
            FROM gpu_group_by(labels, vals))
           IS NOT DISTINCT FROM
           (SELECT (array_agg(label), array_agg((group_offset, count, elements)::text))
            FROM plain)
$$;

CREATE FUNCTION group_agg_matches(labels anyarray, vals anycompatiblearray) RETURNS boolean
LANGUAGE sql AS $$
    WITH plain AS (
        SELECT label, count(*), count(value) AS count_values, sum(exact(value)),
               avg(exact(value)) FILTER (WHERE NOT is_float(vals)),
               bool_and(value::text = '-0') FILTER (WHERE is_float(vals)) AS only_minus_zeros,
               (array_agg(value ORDER BY value, idx) FILTER (WHERE value IS NOT NULL))[1] AS min,
               (array_agg(idx ORDER BY value, idx) FILTER (WHERE value IS NOT NULL))[1] AS argmin,
               (array_agg(value ORDER BY value DESC, idx)
                    FILTER (WHERE value IS NOT NULL))[1] AS max,
               (array_agg(idx ORDER BY value DESC, idx)
                    FILTER (WHERE value IS NOT NULL))[1] AS argmax
        FROM (SELECT generate_subscripts(labels, 1) AS idx, unnest(labels) AS label,
                     unnest(vals) AS value) pairs
        GROUP BY label ORDER BY label)
    SELECT (SELECT (array_agg(label),
                    array_agg((count, count_values, min, max, argmin, argmax, (sum, avg))::text))
            FROM gpu_group_agg(labels, vals))
           IS NOT DISTINCT FROM
           (SELECT (array_agg(label),
                    array_agg((count, count_values, min, max, argmin, argmax, CASE
                        WHEN is_float(vals)
                        THEN (rounded(sum, only_minus_zeros),
                              rounded(sum, only_minus_zeros) / count_values)::text
                        ELSE (sum, avg)::text END)::text))
            FROM plain)
$$;

-- The element types. "value" makes one from 64 random bits h.
CREATE TABLE element_types (
    position serial, type text, on_kernels boolean, is_number boolean, value text, extremes text);
INSERT INTO element_types (type, on_kernels, is_number, value, extremes) VALUES
    ('int2', true, true, 'h >> 48', '{-32768,-32767,-1,0,1,32766,32767,NULL}'),
    ('int4', true, true, 'h >> 32', '{-2147483648,-2147483647,-1,0,1,2147483646,2147483647,NULL}'),
    ('int8', true, true, 'h',
     '{-9223372036854775808,-9223372036854775807,-4294967296,-1,0,4294967295,4294967296,
       9223372036854775806,9223372036854775807,NULL}'),
    ('float4', true, true, '(h >> 32) / 1e4::float8',
     '{-Infinity,-3.4028235e38,-1e-45,-0,0,1e-45,0.1,3.4028235e38,Infinity,NaN,NULL}'),
    ('float8', true, true, 'h / 1e12::float8',
     '{-Infinity,-1e300,-1e-310,-0,0,1e-310,0.1,1e300,Infinity,NaN,NULL}'),
    ('date', true, false, $$date '2000-01-01' + (h >> 44)::int$$,
     '{-infinity,4713-01-01 BC,1999-12-31,2000-01-01,5874897-12-31,infinity,NULL}'),
    ('timestamp', true, false, $$timestamp '2000-01-01' + (h >> 12) * interval '1 us'$$,
     '{-infinity,4713-01-01 BC,1999-12-31 23:59:59.999999,2000-01-01,294276-01-01,infinity,NULL}'),
    ('timestamptz', true, false, $$timestamptz '2000-01-01Z' + (h >> 12) * interval '1 us'$$,
     '{-infinity,4713-01-01 BC,2000-01-01 01:00+01,2000-01-01Z,294276-01-01,infinity,NULL}'),
    ('numeric', false, true, 'round((h >> 40) / 1000.0, (h & 3)::int)',
     '{-Infinity,-1e40,0,0.00,1,1.0,1e-40,1e40,Infinity,NaN,NULL}'),
    ('text', false, false, 'to_hex(h >> (h & 63)::int)', '{"",a,A,"a ",ab,é,NULL}'),
    ('interval', false, false, $$(h >> 40) * interval '1 s'$$,
     '{-1 day,0,1 day,24 hours,1 mon,30 days,NULL}'),
    ('uuid', false, false, 'md5(h::text)',
     '{00000000000000000000000000000000,ffffffffffffffffffffffffffffffff,NULL}'),
    ('bool', true, false, 'h < 0', '{f,t,NULL}');

-- Each shape in sizes around the edges of vectors, warps and blocks. Plain SQL is too slow for
-- that at the larger edges, which tile_edges covers by known answers.
CREATE TABLE sample_shapes AS
SELECT shape, size
FROM unnest('{random,ties,extremes,nulls}'::text[]) shape,
     unnest('{0,1,2,3,7,8,9,15,16,17,31,32,33,63,64,65,129}'::int[]) size
UNION ALL
VALUES ('all null', 1), ('all null', 65), ('constant', 65), ('ascending', 257),
       ('descending', 255), ('random', 1023), ('ties', 1024), ('extremes', 1025), ('nulls', 8193);

-- One table a type, as samples.int4. Uncompressed, so that the values stay in the backend.
CREATE SCHEMA samples;
DO $$
DECLARE
    t element_types;
BEGIN
    FOR t IN SELECT * FROM element_types LOOP
        EXECUTE format($sql$
            CREATE FUNCTION samples.%1$s_from(h bigint) RETURNS %1$s LANGUAGE sql STABLE
            RETURN (%2$s)::%1$s;

            CREATE TABLE samples.%1$I (shape text, size int, arr %1$s[]);
            ALTER TABLE samples.%1$I ALTER arr SET STORAGE EXTERNAL;
            INSERT INTO samples.%1$I
            SELECT shape, size, with_lower_bound(ARRAY(
                SELECT CASE
                    WHEN shape = 'all null' OR (shape = 'nulls' AND pick(i, -size, 3) = 0) THEN NULL
                    WHEN shape = 'extremes' THEN e[1 + pick(i, size, cardinality(e))]
                    WHEN shape = 'constant' THEN samples.%1$s_from(noise(0, size))
                    WHEN shape = 'ties' THEN samples.%1$s_from(noise(pick(i, size, 3), size))
                    ELSE samples.%1$s_from(noise(i, size))
                END
                FROM generate_series(1, size) i),
                CASE shape WHEN 'nulls' THEN -7 WHEN 'ties' THEN 2000000000 ELSE 1 END)
            FROM sample_shapes, CAST(%3$L AS %1$s[]) e
            WHERE %4$L OR size < 1000;

            UPDATE samples.%1$I SET arr = ARRAY(SELECT unnest(arr) ORDER BY 1)
            WHERE shape = 'ascending';
            UPDATE samples.%1$I SET arr = ARRAY(SELECT unnest(arr) ORDER BY 1 DESC)
            WHERE shape = 'descending';
        $sql$, t.type, t.value, t.extremes, t.on_kernels);
    END LOOP;
END $$;

-- Evaluates a condition on shape, size and arr for each sample of the chosen element_types.
CREATE FUNCTION check_samples(types text, condition text)
RETURNS TABLE (types_checked int, samples_checked bigint, failures text) LANGUAGE plpgsql AS $$
DECLARE
    type text;
    checked bigint;
    failed text;
BEGIN
    types_checked := 0;
    samples_checked := 0;
    FOR type IN EXECUTE format('SELECT type FROM element_types WHERE %s ORDER BY position', types)
    LOOP
        EXECUTE format($sql$
            SELECT count(*), %1$L || ': ' || string_agg(shape || ' ' || size, ', ')
                FILTER (WHERE (%2$s) IS NOT TRUE)
            FROM samples.%1$I
        $sql$, type, condition) INTO checked, failed;
        types_checked := types_checked + 1;
        samples_checked := samples_checked + checked;
        failures := concat_ws(E'\n', failures, failed);
        failures := nullif(failures, '');
    END LOOP;
    RETURN NEXT;
END $$;

-- Labels from 0 to groups - 1, with the bounds of arr.
CREATE FUNCTION labels_for(arr anyarray, groups int) RETURNS int[] LANGUAGE sql IMMUTABLE AS $$
    SELECT with_lower_bound(ARRAY(SELECT pick(i, 77, groups) FROM generate_subscripts(arr, 1) i),
                            array_lower(arr, 1))
$$;

-- The oracles themselves.
SELECT plain_crc('123456789', 32, 79764919, 4294967295, true, true, 4294967295) AS crc_32,
       exact(0.1::float8), exact(-5e-324::float8)::float8 AS least,
       exact(1.7976931348623157e308::float8) = 2::numeric ^ 1024 - 2::numeric ^ 971 AS greatest;
SELECT * FROM check_samples('true', 'cardinality(arr) = size');
SELECT * FROM check_samples($$type = 'int4'$$, 'size <> 8193');

SELECT gpuagg_stats_reset();
