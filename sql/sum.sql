-- gpu_sum.

SELECT gpu_sum(array_agg(i)) FROM generate_series(0, 1048575) i;

SELECT type, pg_typeof(sum), sum
FROM (VALUES ('smallint', gpu_sum('{32767,32767,NULL}'::smallint[])),
             ('int', gpu_sum('[0:1]={-2147483648,-2147483648}'::int[])),
             ('bigint', gpu_sum('{9223372036854775807,1}'::bigint[])),
             ('empty', gpu_sum('{}'::int[])), ('all null', gpu_sum('{NULL}'::bigint[])),
             ('null', gpu_sum(NULL::int[]))) AS sums (type, sum);

-- Carries between the words of an accumulator, in both directions.
SELECT value, size, gpu_sum(array_fill(value, ARRAY[size])) = value::numeric * size AS exact
FROM unnest('{9223372036854775807,-9223372036854775808,4294967295,-1}'::bigint[]) value,
     unnest('{3,65537}'::int[]) size;
SELECT gpu_sum(array_fill(32767::smallint, '{200000}')) AS smallints,
       gpu_sum(array_fill((-32768)::smallint, '{200000}')) AS negative_smallints,
       gpu_sum(array_fill(2147483647, '{200000}')) AS ints,
       gpu_sum(array_fill(9223372036854775807, '{40000}')
               || array_fill(-9223372036854775807, '{40000}')) AS cancelling;

-- Floats give the exact sum, rounded once, with ties to even.
SELECT arr, gpu_sum(arr)
FROM unnest(ARRAY[
    '{0.1,0.2,0.3}', '{1e16,1,-1e16}', '{1e300,1e-300,-1e300}', '{9007199254740992,1}',
    '{9007199254740994,1}', '{9007199254740992,1,1e-300}', '{9007199254740994,1,-1e-300}',
    '{-9007199254740992,-1,-1e-300}', '{5e-324,5e-324}', '{2.2250738585072014e-308,-5e-324}',
    '{1.7976931348623157e308,1.7976931348623157e308,-1.7976931348623157e308}',
    '{1.7976931348623157e308,9e291}', '{-0}', '{-0,NULL,-0}', '{-0,0}', '{-1,1}', '{NaN,1}',
    '{Infinity,1}', '{-Infinity,1e308,1e308}', '{Infinity,-Infinity}', '{NULL}', '{}']) literal,
     CAST(literal AS float8[]) arr;
SELECT arr, gpu_sum(arr), pg_typeof(gpu_sum(arr))
FROM unnest(ARRAY['{0.1}', '{16777216,1}', '{3.4028235e38,3.4028235e38}', '{1e38,1e-45,-1e38}',
                  '{-0}', '{Infinity,-Infinity}']) literal,
     CAST(literal AS real[]) arr;

SELECT * FROM check_samples('on_kernels AND is_number', 'sum_matches(arr)');

-- Exponents over a narrow range, around the width of the fast path, and over the whole range. With
-- their negations added, only a tiny last element remains.
SELECT span, sum_matches(arr) AS float8,
       CASE WHEN span < 250 THEN sum_matches(arr::real[]) END AS real,
       gpu_sum(arr || ARRAY(SELECT -v FROM unnest(arr) v ORDER BY v) || tiny) = tiny AS cancels
FROM unnest('{1,20,45,50,75,80,100,130,240,1900}'::int[]) span,
     power(2::float8, -span / 2) tiny,
     LATERAL (SELECT array_agg((1 + pick(i, 1, 1000000) / 1e6::float8) * (1 - 2 * pick(i, 2, 2))
                               * 2::float8 ^ (pick(i, 3, span) - span / 2)) AS arr
              FROM generate_series(1, 1500) i) a;

-- The magnitude changes from one tile to the next.
SELECT gpu_sum(array_fill(1e-200::float8, '{1}') || array_fill(1e200::float8, '{40000}')
               || array_fill(-1e200::float8, '{40000}')) AS small_first,
       gpu_sum(array_fill(0.5::real, '{65536}') || '{1e30,-1e30}'::real[]) AS large_last,
       gpu_sum(array_fill(0.1::float8, '{100000}')) AS tenths;
SELECT * FROM ran('backend');

SELECT gpu_sum(ARRAY[1.5, 2.50, NULL]), gpu_sum('{Infinity,-Infinity}'::numeric[]);
SELECT * FROM check_samples($$type = 'numeric'$$, 'sum_matches(arr)');
SELECT * FROM ran('backend');
