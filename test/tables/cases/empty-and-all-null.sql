-- Empty or all-NULL input gives zero instead of NULL, NULL instead of zero, or the wrong number of rows.
CREATE TABLE gauges AS SELECT g AS id, g % 3 AS site, CASE WHEN g % 3 <> 1 THEN g % 21 - 10 END AS level, NULL::bigint AS unread FROM generate_series(1, 6300) g;
CREATE TABLE no_gauges (LIKE gauges);
VACUUM ANALYZE gauges;
-- @cache gauges
VACUUM ANALYZE no_gauges;
-- @cache no_gauges
-- @check
SELECT count(*), count(level), sum(level), avg(level), min(level), max(level), bool_and(level > 0) FROM gauges WHERE id < 0;
-- @check
SELECT site, count(*) FROM gauges WHERE id < 0 GROUP BY site ORDER BY site;
-- @check
SELECT count(*), count(unread), sum(unread), avg(unread), min(unread) FROM gauges;
-- @check
SELECT site, count(level), sum(level), max(level) FROM gauges GROUP BY site ORDER BY site;
-- @check
SELECT sum(level), count(level) FROM gauges WHERE level = 0 OR level IS NULL;
-- @check
SELECT count(*), sum(level) FROM no_gauges;
-- @check declined
SELECT site, count(*) FROM no_gauges GROUP BY GROUPING SETS ((site), ()) ORDER BY site;
DELETE FROM gauges;
-- @check
SELECT count(*), sum(level) FROM gauges;
