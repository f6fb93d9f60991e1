-- Summer time ends where the zone's table of changes does, or two changes at one instant confuse the search.
CREATE TABLE times AS SELECT z, z AT TIME ZONE 'UTC' AS local FROM (SELECT timestamptz '1912-12-31 00:00+00' + g * interval '7 hours' FROM generate_series(0, 9) g UNION ALL SELECT timestamptz '2020-01-01 00:00+00' + g * interval '99 years 5 months' FROM generate_series(0, 79) g) s (z);
-- @cache times
SET TimeZone = 'Europe/Dublin';
-- @check
SELECT z, max(z::timestamp), max(local::timestamptz), max(date_trunc('day', z)), max(z + interval '1 month') FROM times GROUP BY z ORDER BY z;
-- @check
SELECT z, max(z AT TIME ZONE 'Australia/Sydney') FROM times GROUP BY z ORDER BY z;
SET TimeZone = 'AAA3BBB,0/0,J365/25';
-- @check declined
SELECT z, max(z::timestamp), max(local::timestamptz), max(date_trunc('day', z)) FROM times GROUP BY z ORDER BY z;
