-- Sums of numeric lose digits or scale, or fail on values wider than 128 bits, NaN and infinity.
CREATE TABLE ledger (id int, book int, fixed numeric(20, 4), free numeric);
INSERT INTO ledger SELECT g, g % 5, 900000000000000.0001 + g, CASE g % 5 WHEN 0 THEN 3 WHEN 1 THEN round(g / 7.0, g % 4) WHEN 2 THEN 1e50 + g WHEN 3 THEN g * 1e-45 ELSE -0.10 END FROM generate_series(1, 10000) g;
VACUUM ANALYZE ledger;
-- @cache ledger
-- @check
SELECT book, sum(fixed), avg(fixed) FROM ledger GROUP BY book ORDER BY book;
-- @check fallback
SELECT book, sum(free), avg(free) FROM ledger GROUP BY book ORDER BY book;
-- @check fallback
SELECT sum(fixed * fixed) FROM ledger;
-- @check declined
SELECT count(*) FROM ledger WHERE fixed >= 900000000000010.00011;
-- @check declined
SELECT count(*) FROM ledger WHERE fixed = 900000000000010.00011;
UPDATE ledger SET fixed = 'NaN', free = 'Infinity' WHERE id = 9995;
VACUUM ANALYZE ledger;
-- @cache ledger
-- @check fallback
SELECT book, sum(fixed), min(fixed), max(fixed), sum(free) FROM ledger WHERE book < 2 GROUP BY book ORDER BY book;
