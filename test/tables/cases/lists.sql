-- IN, ANY and ALL mishandle NULLs, empty or long lists, or elements of another type.
CREATE TABLE lots AS SELECT g AS id, nullif(g % 10, 0)::smallint AS digit, nullif(chr(97 + g % 6), 'f') AS letter, (g % 10 / 10.0)::float4 AS share FROM generate_series(1, 6000) g;
-- @cache lots
-- @check
SELECT digit IN (1, 2, NULL), digit NOT IN (1, NULL), digit NOT IN (1, 2), count(*) FROM lots GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @check
SELECT digit = ANY ('{}'::int[]), digit <> ALL ('{}'::int[]), digit = ANY (NULL::int[]), count(*) FROM lots GROUP BY 1, 2, 3;
-- @check
SELECT digit > ANY ('{7,NULL}'::int[]), digit <= ALL ('{3,5}'::bigint[]), digit <> ANY ('{1,1}'::int[]), count(*) FROM lots GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @check
SELECT letter IN ('a', 'zz', NULL), letter NOT IN ('b', ''), count(*) FROM lots GROUP BY 1, 2 ORDER BY 1, 2;
-- @check
SELECT count(*) FROM lots WHERE digit IN (65537, 4294967298, 3);
-- @check
SELECT count(*) FILTER (WHERE share IN (0.1, 0.5)), count(*) FILTER (WHERE share = ANY ('{0.1,0.5}'::float8[])) FROM lots;
-- @check
SELECT count(*), sum(id) FROM lots WHERE id = ANY (ARRAY(SELECT generate_series(-3000, 9000, 7)));
-- @check declined
SELECT count(*) FROM lots WHERE 3 IN (digit, id) OR id = ANY (ARRAY[digit, digit + 10]);
-- @check
SELECT count(*) FILTER (WHERE digit BETWEEN 7 AND 2), count(*) FILTER (WHERE digit BETWEEN SYMMETRIC 7 AND 2), count(*) FILTER (WHERE digit NOT BETWEEN NULL AND 2) FROM lots;
