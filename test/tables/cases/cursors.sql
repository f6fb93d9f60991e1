-- A cursor loses its place or its snapshot, cannot go backwards, or does not outlive its transaction.
CREATE TABLE seats AS SELECT g AS id, g % 12 AS aisle, g * 7 % 50 AS price FROM generate_series(1, 6000) g;
-- @cache seats
BEGIN;
DECLARE totals SCROLL CURSOR FOR SELECT aisle, sum(price) FROM seats GROUP BY aisle ORDER BY aisle;
DECLARE total SCROLL CURSOR FOR SELECT count(*), sum(price) FROM seats;
DECLARE cheap SCROLL CURSOR FOR SELECT id, price FROM seats WHERE price < 2;
DECLARE held CURSOR WITH HOLD FOR SELECT aisle, max(id) FROM seats WHERE price > 40 GROUP BY aisle ORDER BY aisle;
DECLARE held_rows SCROLL CURSOR WITH HOLD FOR SELECT id FROM seats WHERE price = 49 AND aisle = 1;
DECLARE unread CURSOR FOR SELECT sum(id) FROM seats;
-- @check
FETCH 3 FROM totals;
-- @check declined
FETCH BACKWARD 2 FROM totals;
-- @check declined
FETCH LAST FROM totals;
-- @check
FETCH ALL FROM total;
-- @check declined
FETCH BACKWARD ALL FROM total;
-- @check declined
FETCH ABSOLUTE 1 FROM total;
-- @check scan
FETCH 5 FROM cheap;
-- @check declined
FETCH BACKWARD 3 FROM cheap;
-- @check scan
FETCH 2 FROM held_rows;
UPDATE seats SET price = 1 WHERE id % 100 = 0;
DELETE FROM seats WHERE id > 5000;
-- @check declined
FETCH ALL FROM cheap;
-- @check declined
FETCH ABSOLUTE 7 FROM cheap;
-- @check
COMMIT;
TRUNCATE seats;
-- @check declined
FETCH ALL FROM held;
-- @check declined
FETCH ALL FROM held_rows;
-- @check declined
FETCH FIRST FROM held_rows;
CLOSE ALL;
INSERT INTO seats SELECT g, g % 12, g % 50 FROM generate_series(1, 6000) g;
-- @cache seats
BEGIN;
DECLARE one CURSOR FOR SELECT id FROM seats WHERE price = 3;
DECLARE other CURSOR FOR SELECT id FROM seats WHERE price = 4;
-- @check scan
FETCH 2 FROM one;
-- @check scan
FETCH 2 FROM other;
SAVEPOINT inner_work;
-- @check
SELECT count(*) FROM seats WHERE price = 3;
-- @check declined
FETCH 2 FROM one;
ROLLBACK TO inner_work;
-- @check declined
FETCH ALL FROM one;
-- @check declined
FETCH ALL FROM other;
DECLARE editable CURSOR FOR SELECT id FROM seats WHERE price = 5;
-- @check scan
FETCH 3 FROM editable;
-- @check declined
UPDATE seats SET price = -1 WHERE CURRENT OF editable RETURNING id;
COMMIT;
-- @check
SELECT min(id), count(*) FROM seats WHERE price < 0;
