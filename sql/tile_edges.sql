-- Each array kernel and type around each edge of a tile, by known answers: in an array of equal
-- elements, one is less and one is greater. An element lost or read twice changes the answers.

CREATE TEMP TABLE cases AS
SELECT size, low_at, high_at, null_at
FROM unnest('{32,64,256,1024,4096,8192,65536}'::int[]) edge,
     LATERAL (VALUES (edge - 1, edge - 1, 1, NULL), (edge, 1, edge, NULL),
                     (edge + 1, edge + 1, edge, NULL), (edge + 1, edge, edge + 1, 2),
                     (edge + 2, edge + 2, edge - 1, edge + 1))
         AS c (size, low_at, high_at, null_at);

CREATE FUNCTION pg_temp.planted(c cases, three anyarray) RETURNS anyarray LANGUAGE plpgsql AS $$
DECLARE
    arr ALIAS FOR $0;
BEGIN
    arr := array_fill(three[2], ARRAY[c.size]);
    arr[c.low_at] := three[1];
    arr[c.high_at] := three[3];
    IF c.null_at IS NOT NULL THEN
        arr[c.null_at] := NULL;
    END IF;
    RETURN arr;
END $$;

-- The functions that gave a wrong answer, and the cases.
CREATE FUNCTION pg_temp.failures(three anyarray) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(name || ' ' || c::text, ', ')
    FROM cases c, pg_temp.planted(c, three) arr, num_nonnulls(null_at) nulls, LATERAL (VALUES
        ('argmin', gpu_argmin(arr) = low_at),
        ('argmax', gpu_argmax(arr) = high_at),
        ('smallest', (SELECT array_agg(value) = three[1:2] AND (array_agg(idx))[1] = low_at
                      FROM gpu_smallest(arr, 2))),
        ('largest', (SELECT idx = high_at FROM gpu_largest(arr))),
        ('filter', ARRAY(SELECT idx FROM gpu_filter(arr, '<>', three[2]))
                   = ARRAY[least(low_at, high_at), greatest(low_at, high_at)]),
        ('count', gpu_count(arr, '=', three[2]) = size - 2 - nulls),
        ('group_by', (SELECT array_agg(count) FILTER (WHERE label IS NOT NULL)
                             = ARRAY[1, size - 2 - nulls, 1]
                         AND min(elements[1]) FILTER (WHERE label = three[3]) = high_at
                      FROM gpu_group_by(arr))),
        ('group_agg', (SELECT (count, count_values, argmin, argmax)
                              = (size, size - nulls, low_at, high_at)
                       FROM gpu_group_agg(array_fill(0, ARRAY[size]), arr)))
    ) AS checks (name, passed)
    WHERE passed IS NOT TRUE
$$;

CREATE FUNCTION pg_temp.sum_failures(three anyarray) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(c::text, ', ') FROM cases c
    WHERE gpu_sum(pg_temp.planted(c, three)) IS DISTINCT FROM
          three[1] + three[3] + three[2] * (size - 2 - num_nonnulls(null_at))
$$;

-- No value is 0, which padding could imitate.
\set numbers '''{3,5,11}'''
\set days '''{1990-01-01,1991-01-01,1992-01-01}'''
SELECT 'smallint' AS type, pg_temp.failures(:numbers::smallint[]),
       pg_temp.sum_failures(:numbers::smallint[])
UNION ALL SELECT 'int', pg_temp.failures(:numbers::int[]), pg_temp.sum_failures(:numbers::int[])
UNION ALL SELECT 'bigint', pg_temp.failures(:numbers::int8[]),
                 pg_temp.sum_failures(:numbers::int8[])
UNION ALL SELECT 'real', pg_temp.failures(:numbers::real[]), pg_temp.sum_failures(:numbers::real[])
UNION ALL SELECT 'float8', pg_temp.failures(:numbers::float8[]),
                 pg_temp.sum_failures(:numbers::float8[])
UNION ALL SELECT 'date', pg_temp.failures(:days::date[]), NULL
UNION ALL SELECT 'timestamp', pg_temp.failures(:days::timestamp[]), NULL
UNION ALL SELECT 'timestamptz', pg_temp.failures(:days::timestamptz[]), NULL;

SELECT count(*) AS cases, string_agg(c::text, ', ') FILTER (WHERE
           ARRAY(SELECT idx FROM gpu_enumerate(pg_temp.planted(c, '{t,f,t}'::boolean[])))
           <> ARRAY[least(low_at, high_at), greatest(low_at, high_at)]) AS enumerate_failures
FROM cases c;

-- Ties across tiles go to the lowest subscript.
SELECT count(*) AS cases, string_agg(edge::text, ', ') FILTER (WHERE (
           gpu_argmin(arr) = edge AND gpu_argmax(arr) = 1
           AND gpu_argmin(arr::float8[]) = edge AND gpu_argmax(arr::float8[]) = 1
       ) IS NOT TRUE) AS tie_failures
FROM unnest('{32,33,1024,1025,8192,8193,65536,65537}'::int[]) edge,
     array_cat(array_fill(2, ARRAY[edge - 1]),
               array_fill(1, ARRAY[edge]) || array_fill(2, '{100}')) arr;
SELECT * FROM ran();
