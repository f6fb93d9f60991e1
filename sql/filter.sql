-- gpu_filter and gpu_count.

SELECT * FROM gpu_filter('[-1:3]={5,NULL,1,7,5}'::int[], '>=', 5);
SELECT * FROM gpu_filter('{NaN,0,-0,Infinity,-1}'::float8[], '=', 0::float8);

SELECT op, gpu_count('{1,2,2,3,3,3,3,NULL}'::int[], op, 2)
FROM unnest(ARRAY['<', '<=', '=', '==', '<>', '!=', '>=', '>', ' <= ']) op;

SELECT gpu_count('{}'::int[], '<', 1) AS empty, gpu_count('{NULL}'::int[], '<>', 1) AS all_null,
       gpu_count(NULL::int[], '<', 1) AS null_array,
       gpu_count('{1}'::int[], '<', NULL::int) AS null_operand,
       (SELECT count(*) FROM gpu_filter(NULL::int[], '<', 1)) AS null_rows;

-- Each operator, with the first elements as operands. Constant samples give all hits and no hits.
CREATE FUNCTION pg_temp.filters_match(arr anyarray, operands int) RETURNS boolean LANGUAGE sql AS $$
    SELECT coalesce(bool_and(filter_matches(arr, op, operand) IS TRUE), true)
    FROM unnest('{<,<=,=,<>,>=,>}'::text[]) op,
         (SELECT DISTINCT value FROM (SELECT value FROM elements(arr) WHERE value IS NOT NULL
                                      LIMIT operands) first) AS o (operand)
$$;
SELECT * FROM check_samples('on_kernels', $$pg_temp.filters_match(
    arr, CASE WHEN shape = 'extremes' AND size = 129 THEN size ELSE 1 END)$$);
SELECT * FROM ran('backend');

SELECT * FROM check_samples('NOT on_kernels', 'pg_temp.filters_match(arr, 1)');
SELECT * FROM ran('backend');

-- An operand of another type means what it means in SQL: the real 0.1 is above the numeric 0.1.
SELECT gpu_count('{0.1}'::real[], '=', 0.1) AS numeric,
       gpu_count('{0.1}'::real[], '>', 0.1) AS above,
       gpu_count('{0.1}'::real[], '=', 0.1::real) AS real,
       gpu_count('{0.1}'::real[], '=', '0.1') AS untyped,
       gpu_count('{1,2}'::smallint[], '<', 5000000000) AS out_of_range;
SELECT * FROM ran('backend');

CREATE FUNCTION pg_temp.outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE query INTO result;
    RETURN result;
EXCEPTION WHEN data_exception THEN
    RETURN SQLSTATE;
END $$;

-- The comparisons whose rows, or whose error, differ from SQL's.
CREATE FUNCTION pg_temp.mismatches(arr text, operands text[]) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(op || ' ' || operand, ', ')
    FROM unnest(operands) operand, unnest('{<,<=,=,<>,>=,>}'::text[]) op
    WHERE pg_temp.outcome(format(
              'SELECT (array_agg(idx), array_agg(value), gpu_count(%1$s, %2$L, %3$s))
               FROM gpu_filter(%1$s, %2$L, %3$s)', arr, op, operand))
          IS DISTINCT FROM pg_temp.outcome(format(
              'SELECT (array_agg(idx), array_agg(value), count(*))
               FROM unnest(%s) WITH ORDINALITY e (value, idx) WHERE value %s (%s)',
              arr, op, operand))
$$;

SELECT type, pg_temp.mismatches(format('(%L::%2$s[] || %3$L::%2$s[])', extremes, type, more), ARRAY[
    '1::smallint', '0', '-32769', '32768', '16777217', '2147483648', '-2147483649',
    '9007199254740993', '9223372036854775807', '9223372036854775808', '-9223372036854775809',
    '0.1', '0.5', '-0.5', '1.0', '32767.5', '1e39', '1e-50', '1e400', $$'NaN'::numeric$$,
    $$'-Infinity'::numeric$$, '0.1::real', '16777216::real', $$'NaN'::real$$, '0.1::float8',
    '-1.5::float8', '1e300::float8', '9007199254740992::float8', '9223372036854775807::float8',
    $$'-0'::float8$$, $$'Infinity'::float8$$, $$'NaN'::float8$$, $$'1'$$, $$'0.1'$$])
FROM element_types JOIN (VALUES
    ('int2', '{2,-2}'), ('int4', '{16777216,16777217}'),
    ('int8', '{1,16777217,9007199254740992,9007199254740993,9007199254740994}'),
    ('float4', '{0.5,1,16777216,16777218,9007199254740992}'),
    ('float8', '{0.5,1,16777217,9007199254740992,9223372036854775808}'),
    ('numeric', '{0.1,0.5,16777217}')) AS m (type, more) USING (type)
ORDER BY position;

-- Dates and times, around a change to summer time.
SET TimeZone = 'America/New_York';
SELECT type, pg_temp.mismatches(format('(%L::%2$s[] || %3$L::%2$s[])', extremes, type,
    '{2024-03-09 23:00,2024-03-10,2024-03-10 02:30,2024-03-10 03:00,2024-03-11}'), ARRAY[
    $$date '2024-03-10'$$, $$date '5874897-12-31'$$, $$date 'infinity'$$, $$date '-infinity'$$,
    $$timestamp '2024-03-10'$$, $$timestamp '2024-03-10 02:30'$$, $$timestamp '1999-12-31 12:00'$$,
    $$timestamp 'infinity'$$, $$timestamptz '2024-03-10 05:00Z'$$,
    $$timestamptz '2024-03-10 07:15Z'$$, $$timestamptz '-infinity'$$, $$'2024-03-10 03:00'$$])
FROM element_types WHERE type IN ('date', 'timestamp', 'timestamptz') ORDER BY position;

SELECT pg_temp.mismatches($$'{a,B,"a ",NULL}'::varchar[]$$,
                          ARRAY[$$'a'$$, $$'a'::text$$, $$'a'::char(3)$$, $$'a' COLLATE "C"$$]);
SELECT * FROM ran('backend');

-- Local times do not map to instants in order, so only PostgreSQL's operator will do.
SELECT gpu_count('{2024-03-10 02:30,2024-03-10 03:00}'::timestamp[], '<',
                 timestamptz '2024-03-10 07:15Z');
SELECT * FROM ran('backend');
