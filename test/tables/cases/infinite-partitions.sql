-- The average of a partition with an infinity overflows when it is combined with another.
CREATE TABLE t (k int, f float8) PARTITION BY LIST (k);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
CREATE TABLE t3 PARTITION OF t FOR VALUES IN (3);
INSERT INTO t VALUES (1, 1), (1, 2), (2, 'infinity'), (2, 3), (3, '-infinity');
-- @cache t
-- @check
SELECT avg(f), avg(f) FILTER (WHERE k < 3), avg(f::real) FILTER (WHERE k <> 2) FROM t;
-- @check
SELECT sum(f), var_pop(f) FROM t WHERE k < 3;
