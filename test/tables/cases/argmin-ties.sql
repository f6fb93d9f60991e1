-- The row holding the minimum is picked unpredictably among ties, or wrongly among NaNs and NULLs.
CREATE TABLE bids AS SELECT g AS id, g % 5 AS lot, CASE WHEN g % 5 = 0 THEN NULL WHEN g % 5 = 1 OR g = 2 THEN 'NaN'::float8 WHEN g % 5 = 3 THEN 'Infinity'::float8 ELSE (1 + (g + 400) % 997)::float8 END AS offer FROM generate_series(1, 50000) g;
VACUUM ANALYZE bids;
-- @cache bids
-- @check declined
SELECT DISTINCT ON (lot) lot, id, offer FROM bids ORDER BY lot, offer, id;
-- @check declined
SELECT lot, (array_agg(id ORDER BY offer, id) FILTER (WHERE offer IS NOT NULL))[1] FROM bids GROUP BY lot ORDER BY lot;
-- @check
SELECT b.lot, min(b.id), count(*) FROM bids b JOIN (SELECT lot, min(offer) AS low FROM bids GROUP BY lot) m ON m.lot = b.lot AND m.low = b.offer GROUP BY b.lot ORDER BY b.lot;
-- @check
SELECT min(id), count(*) FROM bids WHERE offer = (SELECT min(offer) FROM bids);
