-- As the input of a join, a node gives the wrong columns, claims an order, or cannot be rewound.
CREATE TABLE orders AS SELECT g AS id, nullif(g * 7 % 40, 0) AS buyer, g % 90 AS total FROM generate_series(1, 6000) g;
CREATE TABLE buyers AS SELECT g AS id, 'buyer ' || g AS name, g % 3 AS region FROM generate_series(5, 45) g;
ANALYZE buyers;
-- @cache orders
PREPARE grouped AS SELECT b.name, s.n, s.total FROM buyers b FULL JOIN (SELECT buyer, count(*) AS n, sum(total) AS total FROM orders GROUP BY buyer) s ON s.buyer = b.id ORDER BY 1, 2, 3;
PREPARE filtered AS SELECT b.region, count(*), sum(o.total) FROM orders o JOIN buyers b ON b.id = o.buyer WHERE o.total > 80 GROUP BY 1 ORDER BY 1;
PREPARE doubled AS SELECT count(*), sum(a.id - b.id) FROM orders a JOIN orders b USING (buyer) WHERE a.total = 1 AND b.total = 41;
PREPARE outer_side AS SELECT b.id, count(o.one), count(o.id) FROM buyers b LEFT JOIN (SELECT 1 AS one, * FROM orders WHERE total = 3) o ON o.buyer = b.id GROUP BY 1 ORDER BY 1;
-- @check
EXECUTE grouped;
-- @check scan
EXECUTE filtered;
-- @check scan
EXECUTE doubled;
-- @check scan
EXECUTE outer_side;
-- @check scan
SELECT id FROM buyers b WHERE NOT EXISTS (SELECT FROM orders WHERE buyer = b.id AND total < 2) ORDER BY id;
-- @check scan
SELECT o, b.name FROM orders o JOIN buyers b ON b.id = o.buyer WHERE o.id < 9 ORDER BY o.id;
SET enable_hashjoin = off;
SET enable_nestloop = off;
DISCARD PLANS;
-- @check
EXECUTE grouped;
-- @check scan
EXECUTE filtered;
-- @check scan
EXECUTE doubled;
-- @check scan
EXECUTE outer_side;
SET enable_mergejoin = off;
RESET enable_nestloop;
DISCARD PLANS;
-- @check scan
EXECUTE filtered;
-- @check scan
EXECUTE doubled;
-- @check scan
EXECUTE outer_side;
RESET enable_hashjoin;
RESET enable_mergejoin;
-- @check
UPDATE buyers b SET region = s.n FROM (SELECT buyer, count(*) AS n FROM orders WHERE total < 9 GROUP BY buyer) s WHERE s.buyer = b.id;
-- @check declined
DELETE FROM buyers b USING orders o WHERE o.buyer = b.id AND o.id < 4;
-- @check declined
SELECT * FROM buyers ORDER BY id;
