-- A cursor over an offloaded scan cannot move back, or cannot be updated, although one over PostgreSQL's scan can.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k, (g * 100000000::numeric)::numeric(15) AS wide FROM generate_series(1, 6000) g;
-- @cache t
BEGIN;
DECLARE plain CURSOR FOR SELECT id FROM t WHERE id < 10;
-- @check scan
FETCH 3 FROM plain;
-- @check declined
FETCH BACKWARD 5 FROM plain;
-- @check declined
FETCH ALL FROM plain;
-- @check declined
FETCH BACKWARD 2 FROM plain;
-- @check declined
FETCH ABSOLUTE 2 FROM plain;
DECLARE handed_over CURSOR FOR SELECT id FROM t WHERE wide * wide < 900000000000000000;
-- @check fallback
FETCH ALL FROM handed_over;
-- @check declined
FETCH BACKWARD 2 FROM handed_over;
DECLARE scrolling SCROLL CURSOR FOR SELECT id FROM t WHERE id < 10;
-- @check scan
FETCH 3 FROM scrolling;
-- @check declined
UPDATE t SET k = -1 WHERE CURRENT OF scrolling RETURNING id;
COMMIT;
