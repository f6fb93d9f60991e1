-- Each bad argument raises an error of class 22 or 0A, with the cause and a hint.

CREATE FUNCTION pg_temp.error_of(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE 'SELECT count(r) FROM ' || call || ' r';
    RETURN 'UNEXPECTED: no error';
EXCEPTION WHEN data_exception OR feature_not_supported THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN format(E'%s: %s\n    %s', SQLSTATE, SQLERRM,
                  coalesce(nullif(hint, ''), 'UNEXPECTED: no hint'));
WHEN OTHERS THEN
    RETURN format('UNEXPECTED: %s: %s', SQLSTATE, SQLERRM);
END $$;

CREATE FUNCTION pg_temp.errors(VARIADIC calls text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format(E'%s\n    %s', call, pg_temp.error_of(call)) FROM unnest(calls) call
$$;

\pset format unaligned
\pset tuples_only on

-- Records
SELECT pg_temp.errors(
    $$gpu_crc_filter('12345')$$,
    $$gpu_crc_compact('12345')$$,
    $$gpu_crc_count('12345')$$,
    $$gpu_crc_count('', 0)$$,
    $$gpu_crc_count('', -4)$$,
    $$gpu_crc_count('', 1048577)$$,
    $$gpu_crc_count('', 4, 'CRC-32')$$,
    $$gpu_crc_count('', stride => -1)$$,
    $$gpu_crc_count('', skip => -1)$$,
    $$gpu_crc_count('', skip => 3)$$,
    $$gpu_crc_count('', skip => 2147483647)$$,
    $$gpu_crc_count('', prefix => '12345')$$,
    $$gpu_crc_count('', 300, prefix => repeat('a', 257)::bytea)$$,
    $$gpu_crc_count('', byte_order => 'middle')$$,
    $$gpu_crc_count('', crc => 'CRC-99')$$);

-- CRCs
SELECT pg_temp.errors(
    $$gpu_crc('', '')$$,
    $$gpu_crc('', 'CRC-32', '')$$,
    $$gpu_crc('', 'width=12 poly=0x80f')$$,
    $$gpu_crc('', 'width=0 poly=1')$$,
    $$gpu_crc('', 'width=72 poly=1')$$,
    $$gpu_crc('', 'width=4294967304 poly=7')$$,
    $$gpu_crc('', 'width=8')$$,
    $$gpu_crc('', 'poly=7')$$,
    $$gpu_crc('', 'width=8 poly=')$$,
    $$gpu_crc('', 'width=8 poly=0x107')$$,
    $$gpu_crc('', 'width=8 poly=7 init=0x100')$$,
    $$gpu_crc('', 'width=8 poly=7 xorout=256')$$,
    $$gpu_crc('', 'width=64 poly=0x1ffffffffffffffff')$$,
    $$gpu_crc('', 'width=64 poly=-1')$$,
    $$gpu_crc('', 'width=8 poly=7z')$$,
    $$gpu_crc('', 'width=16 poly=1021')$$,
    $$gpu_crc('', 'width=16 poly=0xA001 refin=true')$$,
    $$gpu_crc('', 'width=32 poly=0xedb88320')$$,
    $$gpu_crc('', 'width=16 poly=0x8005 refin=true check=0x4b37')$$,
    $$gpu_crc('', 'width=8 poly=7 refin=maybe')$$,
    $$gpu_crc('', 'width=8 poly=7 colour=red')$$);

-- More than one dimension
SELECT pg_temp.errors(
    $$gpu_argmin('{{1},{2}}'::int[])$$,
    $$gpu_argmax('{{a},{b}}'::text[])$$,
    $$gpu_smallest('{{1},{2}}'::int[])$$,
    $$gpu_largest('{{1},{2}}'::int[])$$,
    $$gpu_filter('{{1},{2}}'::int[], '<', 1)$$,
    $$gpu_count('{{1},{2}}'::int[], '<', 1)$$,
    $$gpu_sum('{{1},{2}}'::numeric[])$$,
    $$gpu_enumerate('{{t},{f}}')$$,
    $$gpu_group_by('{{1},{2}}'::int[])$$,
    $$gpu_group_agg('{1,2}'::int[], '{{1},{2}}'::int[])$$);

-- Pairs with different bounds
SELECT pg_temp.errors(
    $$gpu_group_by('{1,2}'::int[], '{1}'::int[])$$,
    $$gpu_group_by('{}'::int[], '{1}'::int[])$$,
    $$gpu_group_agg('{1,2}'::int[], '[0:1]={1,2}'::int[])$$);

-- Types without the needed order, operator or sum
SELECT pg_temp.errors(
    $$gpu_argmin(ARRAY[point(1, 2)])$$,
    $$gpu_smallest(ARRAY['1'::json])$$,
    $$gpu_group_by(ARRAY[point(1, 2)])$$,
    $$gpu_group_agg('{1}'::int[], ARRAY[point(1, 2)])$$,
    $$gpu_count('{1}'::int[], '<', 'a'::text)$$,
    $$gpu_filter('{2000-01-01}'::date[], '=', 1)$$,
    $$gpu_sum('{a}'::text[])$$,
    $$gpu_sum('{2000-01-01}'::date[])$$);

-- Other arguments, and results out of range
SELECT pg_temp.errors(
    $$gpu_smallest('{1}'::int[], -1)$$,
    $$gpu_largest('{}'::int[], -1)$$,
    $$gpu_count('{1}'::int[], '', 1)$$,
    $$gpu_filter('{1}'::int[], '+', 1)$$,
    $$gpu_enumerate('{t}', -1)$$,
    $$gpu_enumerate('{t}', 0.5)$$,
    $$gpu_enumerate('{t}', 'NaN')$$,
    $$gpu_enumerate('{t}', 'Infinity')$$,
    $$gpu_enumerate('{t}', 2::numeric ^ 256)$$,
    $$gpu_enumerate('{t,t}', 2::numeric ^ 256 - 1)$$,
    $$gpu_sum('{1e308,1e308}'::float8[])$$,
    $$gpu_sum('{-1.7976931348623157e308,-1e292}'::float8[])$$,
    $$gpu_group_agg('{1,1}'::int[], '{1e308,1e308}'::float8[])$$);

-- The same faults in stored values, of which the backend reads only the header.
CREATE TEMP TABLE stored (square int[], long int[], longer int[], huge float8[], data bytea);
INSERT INTO stored VALUES (array_fill(1, '{600,600}'), array_fill(1, '{300000}'),
                           array_fill(1, '{300001}'), array_fill(1e308::float8, '{300000}'),
                           decode(repeat('00', 1200001), 'hex'));
SELECT pg_temp.errors(
    $$stored, gpu_argmin(square)$$,
    $$stored, gpu_group_agg(long, longer)$$,
    $$stored, gpu_sum(huge)$$,
    $$stored, gpu_crc_count(data)$$);

\pset format aligned
\pset tuples_only off

-- The connection to the engine is still good.
SELECT gpuagg_stats_reset();
SELECT gpu_sum(long), gpu_crc_count(data, stride => 4) FROM stored;
SELECT * FROM ran('engine');
