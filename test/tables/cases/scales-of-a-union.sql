-- Arms with different scales give equal numerics that are written differently.
CREATE TABLE cents AS SELECT g AS id, (g % 7)::numeric(15, 2) AS amount FROM generate_series(1, 300) g;
CREATE TABLE mills AS SELECT id, amount::numeric(18, 4) FROM cents WHERE id % 3 = 0;
ANALYZE cents, mills;
SET enable_hashagg = off;
-- @check postgres
SELECT amount - 100 FROM (TABLE cents UNION ALL TABLE mills) u GROUP BY 1;
-- @check postgres
SELECT id % 2, max(amount) FROM (TABLE cents UNION ALL TABLE mills) u GROUP BY 1;
-- @check
SELECT id % 2, sum(amount) FROM (TABLE cents UNION ALL TABLE mills) u GROUP BY 1;
-- @check
SELECT amount - 100 FROM (TABLE cents UNION ALL TABLE cents) u GROUP BY 1;
