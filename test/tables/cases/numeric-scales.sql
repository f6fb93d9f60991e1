-- A numeric result has the right value with the wrong number of decimals, or is rounded the wrong way.
CREATE TABLE prices AS SELECT g AS id, g % 4 AS kind, ((g % 2001 - 1000) / 200.0)::numeric(9, 3) AS net, (g % 8 / 100.0)::numeric(3, 2) AS tax, round(g / 8.0, g % 4) AS loose, (g * 100)::numeric(8, -2) AS coarse FROM generate_series(1, 6000) g;
-- @cache prices
-- @check
SELECT kind, sum(net * (1 + tax)), sum(net - tax), avg(net * tax), min(-net), max(net + 1), avg(id), sum(coarse) FROM prices GROUP BY kind ORDER BY kind;
-- @check
SELECT kind, sum(CASE WHEN kind = 1 THEN net ELSE 0 END), sum(CASE WHEN kind > 1 THEN tax ELSE 0.0 END) FROM prices GROUP BY kind ORDER BY kind;
-- @check
SELECT kind, sum(loose), avg(loose), sum(loose * tax) FROM prices GROUP BY kind ORDER BY kind;
-- @check
SELECT kind, min(loose), max(loose), max(coalesce(nullif(tax, 0), 1)) FROM prices GROUP BY kind ORDER BY kind;
-- @check
SELECT sum(net::int), sum(net::numeric(5, 2)), sum(net::numeric(12, 6)), sum(id::numeric(7, 1)) FROM prices WHERE net < 0;
-- @check
SELECT count(*) FILTER (WHERE net = 1.5), count(*) FILTER (WHERE net > 1.4999999), count(*) FILTER (WHERE net IN (1, 2.50, 0.0001)), count(*) FILTER (WHERE net < id) FROM prices;
-- @check
SELECT tax * 10, count(*) FROM prices GROUP BY 1 ORDER BY 1;
-- @check declined
SELECT kind, sum(net / 3), sum(net % 0.7), sum(id / (1 + tax)) FROM prices GROUP BY kind ORDER BY kind;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT sum((net * 2)::numeric(3, 2)) FROM prices;
