-- A plan or a cached column keeps the time zone, the clock or a setting from when it was made.
CREATE TABLE visits AS SELECT g AS id, timestamptz '2021-03-12 00:00+00' + g * interval '1 minute' AS at, timestamp '2021-03-12' + g * interval '1 minute' AS wall, date '2021-03-12' + g % 5 AS day FROM generate_series(1, 6000) g;
SET TimeZone = 'Asia/Tokyo';
-- @cache visits
PREPARE since AS SELECT count(*), min(at) FROM visits WHERE at >= '2021-03-14'::text::timestamptz;
PREPARE mixed AS SELECT count(*) FILTER (WHERE at > wall), count(*) FILTER (WHERE at < day), count(*) FILTER (WHERE at >= date '2021-03-14'), count(*) FILTER (WHERE wall < timestamptz '2021-03-14 07:30+00') FROM visits;
PREPARE daily AS SELECT at::date, date_trunc('day', at), count(*), max(at + interval '1 day'), max(extract(hour FROM at)) FROM visits GROUP BY 1, 2 ORDER BY 1;
-- @check
EXECUTE since;
-- @check
EXECUTE mixed;
-- @check
EXECUTE daily;
SET TimeZone = 'America/New_York';
-- @check
EXECUTE since;
-- @check
EXECUTE mixed;
-- @check
EXECUTE daily;
-- @check
SELECT count(*) FROM visits WHERE at < now() - interval '1 day' AND day < current_date;
CREATE SEQUENCE tickets;
-- A volatile function runs once for each row.
-- @check declined
SELECT count(*) FROM visits WHERE id <= nextval('tickets');
-- @check scan
SELECT sum(nextval('tickets')) FROM visits WHERE id <= 10;
-- @check
SELECT day, nextval('tickets') > 0 FROM visits GROUP BY day ORDER BY day;
-- @check declined
SELECT currval('tickets');
