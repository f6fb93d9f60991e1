-- gpu_group_agg.

SELECT * FROM gpu_group_agg('[0:6]={7,-1,7,NULL,7,3,7}'::int[],
                            '[0:6]={5,1,2,4,NULL,NULL,5}'::int[]);
SELECT * FROM gpu_group_agg('{1,1,2,2,3,3,3,4,5,5}'::int[],
                            '{NaN,1,Infinity,-Infinity,1e300,1e-300,-1e300,-0,0,-0}'::float8[]);
SELECT * FROM gpu_group_agg('{a,b,a}'::text[], '{1.50,2,1.5}'::numeric[]);

-- Values that are not numbers have no sum.
SELECT * FROM gpu_group_agg('{1,1,2}'::int[], '{pear,apple,NULL}'::text[]);

-- A comparison of rows keeps state from one group to the next.
SELECT label, min, max, argmin, argmax
FROM gpu_group_agg('{1,1,2,2,3,3}'::int[],
                   ARRAY[(2, 1), (1, 2), (3, 3), (3, 3), (0, 1), (0, 2)]::record[]);

SELECT (SELECT count(*) FROM gpu_group_agg('{}'::int[], '{}'::int[])) AS empty,
       (SELECT count(*) FROM gpu_group_agg(NULL::int[], '{1}'::int[])) AS null_labels,
       (SELECT count(*) FROM gpu_group_agg('{1}'::int[], NULL::real[])) AS null_vals;

-- Each type as the labels, and as the values under dense and under sparse labels.
SELECT * FROM check_samples('true', 'group_agg_matches(arr, labels_for(arr, 100))');
SELECT * FROM check_samples('true', 'group_agg_matches(labels_for(arr, 5), arr)');
SELECT * FROM check_samples('true', $$group_agg_matches(with_lower_bound(
    ARRAY(SELECT noise(l, 1) FROM unnest(labels_for(arr, 40)) l), array_lower(arr, 1)), arr)$$);

-- The bigint sums pass 64 bits. The last floats span too many bits for the fast path.
SELECT shape, size, group_agg_matches(labels, bigints) AS bigint,
       group_agg_matches(labels, reals) AS real, group_agg_matches(labels, wide) AS wide_float8
FROM (VALUES ('one group', 65537), ('all distinct', 8191), ('skewed', 65536), ('dense', 8193),
             ('many dense', 20000), ('sparse', 8192)) AS cases (shape, size),
     LATERAL (SELECT array_agg(CASE shape
                  WHEN 'one group' THEN -1
                  WHEN 'all distinct' THEN i * 7919 % size
                  WHEN 'skewed' THEN CASE pick(i, 1, 50) WHEN 0 THEN pick(i, 2, 5000) ELSE 42 END
                  WHEN 'dense' THEN pick(i, 1, 257) - 128
                  WHEN 'many dense' THEN nullif(pick(i, 1, 5000), 0)
                  WHEN 'sparse' THEN noise(pick(i, 1, 300), 1)
              END) AS labels,
              array_agg(noise(i, 3) | 4611686018427387904) AS bigints,
              array_agg(samples.float4_from(noise(pick(i, 4, 500), 4))) AS reals,
              array_agg(samples.float8_from(noise(i, 5))
                        * 1e50::float8 ^ (pick(i, 6, 3) - 1)) AS wide
              FROM generate_series(1, size) i) a;
SELECT * FROM ran();
