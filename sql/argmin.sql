-- gpu_argmin and gpu_argmax.

SELECT arr, gpu_argmin(arr), gpu_argmax(arr)
FROM unnest(ARRAY['{3,1,2}', '{2,1,1,2}', '{NULL,5,NULL,4}', '[-2:0]={7,9,8}',
                  '[2147483645:2147483646]={2,1}', '[-2147483648:-2147483647]={2,1}',
                  '{2147483647,2147483647}', '{NULL,-2147483648}', '{NULL}', '{}', NULL]) literal,
     CAST(literal AS int[]) arr;

-- NaN is greatest and equals itself; -0 equals 0.
SELECT arr, gpu_argmin(arr), gpu_argmax(arr), gpu_argmax(arr, skip_nan => true) AS skipping_nan,
       (gpu_argmin(arr::real[]), gpu_argmax(arr::real[]), gpu_argmax(arr::real[], true)) AS as_real
FROM unnest(ARRAY['{1,NaN,Infinity,NaN}', '{NaN,NaN}', '{NaN,-Infinity}', '{0,-0}', '{-0,0}',
                  '{NULL,NaN,Infinity}']) literal,
     CAST(literal AS float8[]) arr;

-- A NaN with its sign bit set is still greatest.
SELECT gpu_argmin(ARRAY[-'NaN'::float8, 1, 'NaN']), gpu_argmax(ARRAY[1, -'NaN'::float8, 'NaN']),
       gpu_argmin(ARRAY[-'NaN'::real, 1, 'NaN']), gpu_argmax(ARRAY[1, -'NaN'::real, 'NaN']);

-- 64-bit values that differ only in their lowest bit.
SELECT gpu_argmin('{9223372036854775807,9223372036854775806}'::bigint[]),
       gpu_argmax('{1,1.0000000000000002}'::float8[]);

SELECT * FROM check_samples('on_kernels', 'extremes_match(arr)');

CREATE FUNCTION pg_temp.skips_nan(arr anyarray) RETURNS boolean LANGUAGE sql AS $$
    SELECT gpu_argmax(arr, true) IS NOT DISTINCT FROM (
        SELECT idx FROM elements(arr) WHERE value::text <> 'NaN' ORDER BY value DESC, idx LIMIT 1)
$$;
SELECT * FROM check_samples('on_kernels AND is_number', 'pg_temp.skips_nan(arr)');
SELECT * FROM ran('backend');

-- Other types go through their own comparison.
SELECT * FROM check_samples('NOT on_kernels', 'extremes_match(arr)');
SELECT * FROM check_samples($$type = 'numeric'$$, 'pg_temp.skips_nan(arr)');

CREATE TYPE pg_temp.mood AS ENUM ('sad', 'fine', 'happy');
SELECT gpu_argmin(ARRAY[2.5, 1.5]) AS numeric,
       gpu_argmax('{sad,happy,fine}'::pg_temp.mood[]) AS enum,
       gpu_argmin(ARRAY['a', 'B'] COLLATE "C") AS collated,
       gpu_argmin(ARRAY[(1, 'b'::text), (1, 'a'::text)]) AS composite,
       gpu_argmax('{1,4294967295}'::oid[]) AS unsigned,
       gpu_argmin('{b,a}'::varchar[]) AS varchar;
SELECT * FROM ran('backend');

-- Domains, over the element and over the array.
CREATE DOMAIN pg_temp.reading AS real;
CREATE DOMAIN pg_temp.readings AS real[];
SELECT gpu_argmax('{1,NaN,2}'::pg_temp.reading[], true),
       gpu_argmax('{1,NaN,2}'::pg_temp.readings, true);
SELECT * FROM ran('backend');
