-- An array function over a column gives other results, or other errors, than it does a row at a time.
CREATE TABLE series (id int, small int2[], whole int4[], big int8[], single float4[], double float8[]);
INSERT INTO series SELECT g, a, a, a, a, a FROM generate_series(1, 700) g, LATERAL (SELECT ARRAY(SELECT CASE WHEN g % 3 > 0 OR i % 4 > 0 THEN (g * 31 + i * i * 17) % 201 - 100 END FROM generate_series(1, CASE WHEN g % 100 = 0 THEN 9000 + g ELSE g % 70 END) i)) s (a);
INSERT INTO series SELECT 700 + n, a::int2[], a::int4[], a::int8[], a::float4[], a::float8[] FROM unnest(ARRAY[NULL, '{}', '{NULL}', '{NULL,NULL,3,NULL,3}', '[-5:-2]={4,NULL,-7,9}', '[0:0]={1}', '[2147483644:2147483646]={1,2,0}', '[-2147483648:-2147483647]={1,2}']) WITH ORDINALITY u (a, n);
INSERT INTO series (id, single, double) SELECT 710 + n, a::float4[], a::float8[] FROM unnest(ARRAY['{NaN}', '{1,NaN,2}', '{-0,0}', '{0,-0}', '{-0}', '{Infinity,1}', '{Infinity,-Infinity}', '{0.1,0.2,NULL}', '{1e30,1,-1e30}']) WITH ORDINALITY u (a, n);
INSERT INTO series (id, big, double) VALUES (801, '{9223372036854775807,9223372036854775807}', '{1e300,1e-300}'), (802, '{-9223372036854775808}', '{5e-324}');
INSERT INTO series (id, whole) VALUES (901, '{{1,2},{3,4}}');
-- @cache series
-- @check
SELECT id, max(gpu_argmin(small)), max(gpu_argmin(whole)), max(gpu_argmax(big)), max(gpu_argmin(single)), max(gpu_argmax(double)), max(gpu_argmax(double, true)), max(gpu_argmax(single, true)) FROM series WHERE id < 900 GROUP BY id ORDER BY id;
-- @check
SELECT id, max(gpu_sum(small)), max(gpu_sum(whole)), max(gpu_sum(big)), max(gpu_sum(single)), max(gpu_sum(double)) FROM series WHERE id < 710 GROUP BY id ORDER BY id;
-- @check fallback
SELECT id, sum(gpu_sum(single)), sum(gpu_sum(double)) FROM series WHERE id BETWEEN 710 AND 800 GROUP BY id ORDER BY id;
-- @check fallback
SELECT id, max(gpu_sum(big)), max(gpu_sum(double)) FROM series WHERE id BETWEEN 800 AND 900 GROUP BY id ORDER BY id;
-- @check
SELECT id, max(gpu_count(small, '<', 100000)), max(gpu_count(whole, '<>', 3)), max(gpu_count(big, '>=', 2.5)), max(gpu_count(single, '=', 0.1)), max(gpu_count(double, '=', 0)), max(gpu_count(double, '>', 'Infinity'::float8)) FROM series WHERE id < 900 GROUP BY id ORDER BY id;
-- @check
SELECT count(gpu_count(small, '<', NULL::int)), count(gpu_count(small, NULL, 1)), count(gpu_argmax(double, NULL)), count(small), count(*) FROM series;
-- @check
SELECT gpu_argmin(small), count(*), sum(gpu_sum(big)), avg(gpu_count(double, '>', 0)) FROM series WHERE id < 800 GROUP BY 1 ORDER BY 1;
-- @check scan
SELECT id FROM series WHERE gpu_count(small, '>', 90) > 3 ORDER BY id;
-- @check scan
SELECT id FROM series ORDER BY gpu_sum(small) DESC NULLS LAST, id LIMIT 5;
-- @check
SELECT sum(CASE WHEN id < 900 THEN gpu_argmin(whole) END), sum(gpu_count(small, 'near', 1)) FILTER (WHERE id % 2 = 3) FROM series;
-- @check declined
SELECT count(DISTINCT double), count(*) FILTER (WHERE double = '{0,0}') FROM series;
-- @check declined
SELECT count(*) FROM series WHERE id BETWEEN 710 AND 800 GROUP BY double ORDER BY 1;
-- must raise SQLSTATE 2202E
-- @check fallback
SELECT count(gpu_argmin(whole)) FROM series;
-- must raise SQLSTATE 22023
-- @check declined
SELECT sum(gpu_count(small, 'near', 1)) FROM series;
UPDATE series SET whole = '{5,-5}' WHERE id % 100 = 1;
-- @check
SELECT sum(gpu_argmin(whole)), sum(gpu_sum(whole)) FROM series;
