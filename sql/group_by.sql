-- gpu_group_by.

SELECT * FROM gpu_group_by('{0,1,0,2,0,1,2}'::int[]);
SELECT * FROM gpu_group_by('[-2:3]={9000000000,NULL,-5,9000000000,NULL,-5}'::bigint[],
                           '[-2:3]={a,b,NULL,d,e,f}'::text[]);

-- -0 and 0 are one group, and so are all NaNs.
SELECT label + 0 AS label, group_offset, count, elements
FROM gpu_group_by(ARRAY['NaN', '-0', 'Infinity', 0, -'NaN'::float8, NULL]);

SELECT (SELECT count(*) FROM gpu_group_by('{}'::int[])) AS empty,
       (SELECT count(*) FROM gpu_group_by('{}'::int[], '{}'::text[])) AS both_empty,
       (SELECT count(*) FROM gpu_group_by(NULL::int[])) AS null_labels,
       (SELECT count(*) FROM gpu_group_by('{1}'::int[], NULL::int[])) AS null_vals;

-- Each type as the labels, and as the values.
SELECT * FROM check_samples('true', 'group_by_matches(arr, labels_for(arr, 100))');
SELECT * FROM check_samples('true', 'group_by_matches(labels_for(arr, 5), arr)');

SELECT shape, size, group_by_matches(labels, vals) AS matches
FROM (VALUES ('one group', 65537), ('all distinct', 8193), ('skewed', 65536), ('dense', 65535),
             ('sparse', 8192), ('high bits', 8191)) AS cases (shape, size),
     LATERAL (SELECT array_agg(CASE shape
                  WHEN 'one group' THEN -1
                  WHEN 'all distinct' THEN i * 7919 % size
                  WHEN 'skewed' THEN CASE pick(i, 1, 50) WHEN 0 THEN pick(i, 2, 5000) ELSE 42 END
                  WHEN 'dense' THEN pick(i, 1, 257) - 128
                  WHEN 'sparse' THEN noise(pick(i, 1, 300), 1)
                  WHEN 'high bits' THEN pick(i, 1, 256)::bigint << 56
              END) AS labels, array_agg(-i) AS vals FROM generate_series(1, size) i) a;
SELECT * FROM ran();
