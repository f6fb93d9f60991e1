-- A zone's name is taken for a full name, although PostgreSQL first looks it up among the abbreviations: from version 18, also among those of the session's zone.
CREATE TABLE times AS SELECT z, z AT TIME ZONE INTERVAL '0' AS local FROM generate_series(timestamptz '2014-01-01 00:00+00', '2015-01-01 00:00+00', '7 hours') z;
-- @cache times
SET TimeZone = 'UTC+3';
-- @check
SELECT min(z AT TIME ZONE 'UTC'), max(local AT TIME ZONE 'utc'), max(date_trunc('day', z, 'UTC')) FROM times;
SET TimeZone = 'Europe/Oslo';
-- As an abbreviation, CET has no summer time.
-- @check
SELECT count(*) FILTER (WHERE z AT TIME ZONE 'CET' = local + interval '1 hour'), sum(extract(hour FROM local AT TIME ZONE 'PDT')), sum(extract(hour FROM date_trunc('day', z, 'EST'))) FROM times;
-- @check
SELECT sum(extract(hour FROM z AT TIME ZONE 'Japan')), sum(extract(hour FROM z AT TIME ZONE 'EST5EDT')), sum(extract(minute FROM local AT TIME ZONE 'UTC+3:30')) FROM times;
SET timezone_abbreviations = 'India';
-- @check
SELECT min(z AT TIME ZONE 'IST') FROM times;
-- Moscow's offset changed in that year.
-- @check declined
SELECT sum(extract(hour FROM z AT TIME ZONE 'MSK')) FROM times;
-- must raise SQLSTATE 22023
-- @check declined
SELECT min(z AT TIME ZONE 'Nowhere') FROM times;
