-- gpu_smallest and gpu_largest.

SELECT * FROM gpu_smallest('{5,3,9}'::int[]);
SELECT * FROM gpu_smallest('[0:6]={NaN,0,NULL,-Infinity,-0,Infinity,NaN}'::real[], 100);
SELECT * FROM gpu_largest('[0:6]={NaN,0,NULL,-Infinity,-0,Infinity,NaN}'::float8[], 5);

SELECT (SELECT count(*) FROM gpu_smallest('{1,2}'::int[], 0)) AS k_zero,
       (SELECT count(*) FROM gpu_largest('{1,2}'::int[], 2147483647)) AS k_huge,
       (SELECT count(*) FROM gpu_smallest('{1,2}'::int[], NULL)) AS k_null,
       (SELECT count(*) FROM gpu_largest(NULL::int[])) AS null_array;

SELECT k, c.* FROM unnest('{1,2,33}'::int[]) k,
     check_samples('on_kernels', format('top_k_matches(arr, %s)', k)) c;
SELECT * FROM check_samples('on_kernels', 'top_k_matches(arr, least(size + 1, 1025))');

-- A sample sets a threshold: orders and ties that could mislead it.
SELECT shape, count(*) AS cases,
       string_agg(format('%s of %s', k, size), ', ')
           FILTER (WHERE top_k_matches(arr, k) IS NOT TRUE) AS failures
FROM unnest('{ascending,descending,constant,extremes,periodic,few best,mostly null}'::text[]) shape,
     (VALUES (4096, 10), (4097, 10), (4097, 4096), (4097, 4097), (16384, 2), (16385, 3000))
         AS cases (size, k),
     LATERAL (SELECT array_agg(CASE shape
                  WHEN 'ascending' THEN i
                  WHEN 'descending' THEN -i
                  WHEN 'constant' THEN 7
                  WHEN 'extremes' THEN CASE pick(i, 1, 2) WHEN 0 THEN -2147483648 ELSE 2147483647 END
                  WHEN 'periodic' THEN i % 4 * 100000 + pick(i, 1, 1000)
                  WHEN 'few best' THEN CASE i % 2000 WHEN 999 THEN -1 WHEN 1999 THEN 1 ELSE 0 END
                  WHEN 'mostly null' THEN CASE WHEN i % 500 = 7 THEN pick(i, 1, 5) END
              END) AS arr FROM generate_series(0, size - 1) i) a
GROUP BY 1 ORDER BY shape COLLATE "C";

SELECT k, top_k_matches(arr, k) AS matches
FROM (SELECT array_agg(samples.float8_from(noise(i, 1))) AS arr
      FROM generate_series(1, 65537) i) a,
     unnest('{5,10000}'::int[]) k;
SELECT * FROM ran('backend');

-- Other types
SELECT * FROM gpu_largest('{1.0,NULL,2.50,1.00,2.5}'::numeric[], 3);
SELECT k, c.* FROM unnest('{1,5,300}'::int[]) k,
     check_samples('NOT on_kernels', format('top_k_matches(arr, %s)', k)) c;

-- Abbreviated keys, which tie for unequal values: through the heap, and through a full sort.
SELECT k, top_k_matches(numerics, k) AS numeric, top_k_matches(texts COLLATE "C", k) AS text
FROM (SELECT array_agg(pick(i, 1, 50) + pick(i, 2, 50) * 1e-30) AS numerics,
             array_agg(pick(i, 1, 50) || ' and a long middle ' || pick(i, 2, 50)) AS texts
      FROM generate_series(1, 5000) i) a,
     unnest('{256,2000}'::int[]) k;
SELECT * FROM ran('backend');
