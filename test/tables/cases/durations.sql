-- The difference of two timestamps splits into other days and hours than PostgreSQL's interval.
SET TimeZone = 'America/New_York';
CREATE TABLE trips AS SELECT g AS id, s AS start, CASE WHEN g % 13 > 0 THEN s + (g % 101 - 50) * (ARRAY[interval '1 us', '59 min 59.5 s', '12 hours', '24 hours'])[g % 4 + 1] END AS finish, CASE WHEN g % 17 = 0 THEN time '24:00' ELSE s::time END AS clock FROM generate_series(1, 3000) g, LATERAL (SELECT timestamptz '2026-03-01' + g * interval '7 min 0.25 s') t (s);
-- @cache trips
-- @check
SELECT id, extract(epoch FROM finish - start), extract(day FROM finish - start), extract(hour FROM finish::timestamp - start::timestamp), extract(minute FROM start - finish), extract(hour FROM clock), extract(minute FROM clock), extract(epoch FROM clock) FROM trips GROUP BY 1, 2, 3, 4, 5, 6, 7, 8 ORDER BY 1;
-- @check
SELECT avg(extract(epoch FROM finish - start)), count(*) FILTER (WHERE finish - start >= '1 mon'), count(*) FILTER (WHERE '-1 day' = finish - start), count(*) FILTER (WHERE finish - start BETWEEN '-178000000 years' AND '1 day -23 hours'), count(finish - start < NULL), count(*) FILTER (WHERE finish - start > start - finish) FROM trips;
-- @check declined
SELECT count(*) FROM trips WHERE finish - start = ANY ('{1 day, 2 days}');
-- must raise SQLSTATE 0A000
-- @check declined
SELECT sum(extract(day FROM clock)) FROM trips;
