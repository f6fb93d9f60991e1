-- gpu_enumerate.

SELECT * FROM gpu_enumerate('{t,f,NULL,t,t}');
SELECT * FROM gpu_enumerate('[-1:1]={f,t,t}', 10);

SELECT count(*), count(DISTINCT number) AS distinct_numbers, min(number), max(number)
FROM gpu_enumerate(array_fill(true, '{65536}'), 4294967294);

SELECT (SELECT count(*) FROM gpu_enumerate('{}')) AS empty,
       (SELECT count(*) FROM gpu_enumerate('{f,NULL}')) AS no_hits,
       (SELECT count(*) FROM gpu_enumerate(NULL)) AS null_mask,
       (SELECT count(*) FROM gpu_enumerate('{t}', NULL)) AS null_first;

SELECT * FROM check_samples($$type = 'bool'$$, 'enumerate_matches(arr, 1)');

-- A carry out of each 32-bit word, and across the digits of a numeric.
SELECT count(*) AS cases, string_agg(first::text, ', ')
           FILTER (WHERE enumerate_matches(mask, first - 300) IS NOT TRUE) AS failures
FROM (SELECT array_agg(pick(i, 1, 2) = 0) AS mask FROM generate_series(1, 1025) i) m,
     (SELECT trunc(2::numeric ^ bits) FROM generate_series(32, 224, 32) bits
      UNION ALL
      SELECT trunc(10::numeric ^ digits) FROM unnest('{4,18,19,20,38,76,77}'::int[]) digits)
         AS starts (first);

-- The counter's last numbers. Only true elements use one up.
SELECT * FROM gpu_enumerate('{t,f,t,f}', trunc(2::numeric ^ 256) - 2);

SELECT size, enumerate_matches(ARRAY(SELECT CASE WHEN pick(i, 1, 9) > 0 THEN pick(i, 2, 4) = 0 END
                                     FROM generate_series(1, size) i), 18446744073709551000)
FROM unnest('{8191,8193,65537}'::int[]) size;
SELECT * FROM ran('backend');
