-- A query that works by its index fails on another customer's row.
CREATE TABLE e AS SELECT g AS id, g * 37 % 500 AS customer, 1 + g % 10 AS quantity, g % 1000 AS total, (g % 100)::text AS digits FROM generate_series(1, 20000) g;
UPDATE e SET quantity = 0, digits = 'n/a', customer = 499 WHERE id = 10000;
CREATE INDEX ON e (customer);
VACUUM ANALYZE e;
-- @cache e
-- @check fallback
SELECT count(*) FROM e WHERE customer IN (1, 2, 3, 4, 5, 6) AND total / quantity > 50;
-- @check fallback
SELECT id FROM e WHERE customer IN (1, 2, 3, 4, 5, 6) AND total / quantity > 50 ORDER BY id LIMIT 3;
-- @check fallback
SELECT count(*) FROM e WHERE customer IN (1, 2, 3, 4, 5, 6, 7, 8) AND digits::int > 50;
