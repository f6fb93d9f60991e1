-- A view's conditions, renamed columns or replaced definition are lost.
CREATE TABLE sales AS SELECT g AS id, g % 6 AS store, (g % 400 / 4.0)::numeric(8, 2) AS amount, g % 9 = 0 AS refunded FROM generate_series(1, 6000) g;
CREATE VIEW kept (number, shop, doubled) AS SELECT id, store, amount * 2 FROM sales WHERE NOT refunded;
CREATE VIEW per_shop AS SELECT shop, count(*) AS n, sum(doubled) AS total FROM kept GROUP BY shop;
-- @cache sales
-- @check
SELECT shop, avg(doubled) FROM kept WHERE number > 100 GROUP BY shop ORDER BY shop;
-- @check
SELECT * FROM per_shop WHERE shop IN (1, 3) AND n > 700 ORDER BY shop;
-- @check
SELECT max(total), sum(n) FROM per_shop;
-- @check
SELECT total FROM per_shop WHERE shop = 2;
-- @check scan
SELECT * FROM kept WHERE doubled > 199 ORDER BY number;
-- @check
CREATE MATERIALIZED VIEW frozen AS SELECT * FROM per_shop;
-- @check declined
SELECT * FROM frozen ORDER BY shop;
PREPARE report AS SELECT * FROM per_shop ORDER BY shop;
-- @check
EXECUTE report;
CREATE OR REPLACE VIEW kept (number, shop, doubled) AS SELECT id, store, amount * 3 FROM sales WHERE refunded;
-- @check
EXECUTE report;
-- @check
REFRESH MATERIALIZED VIEW frozen;
-- @check declined
SELECT * FROM frozen ORDER BY shop;
