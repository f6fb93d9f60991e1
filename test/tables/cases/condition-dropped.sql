-- A WHERE condition that the fast path cannot translate is silently left out.
CREATE TABLE tickets AS SELECT g AS id, g % 9 AS gate, g * 13 % 101 AS fare, g * 7 % 101 AS paid FROM generate_series(1, 20000) g;
CREATE TABLE shut_gates AS SELECT 2 * (g % 3) AS gate FROM generate_series(1, 2000) g;
VACUUM ANALYZE tickets;
-- @cache tickets
-- @check
SELECT count(*), sum(fare) FROM tickets WHERE gate <> 4;
-- @check
SELECT count(*), sum(fare) FROM tickets WHERE 30 > fare AND paid >= fare;
-- @check scan
SELECT gate, count(*) FROM tickets WHERE fare > 10 AND gate NOT IN (SELECT gate FROM shut_gates) GROUP BY gate ORDER BY gate;
-- @check scan
SELECT count(*) FROM tickets WHERE fare < 50 AND md5(id::text) LIKE 'c%';
-- @check declined
SELECT count(*) FROM tickets WHERE fare < 5 OR md5(id::text) LIKE 'c%';
-- @check declined
SELECT count(*) FROM tickets WHERE (gate, fare) > (6, 90);
