-- A constraint excludes a partition that is itself partitioned.
CREATE TABLE p (a int, b int, c int) PARTITION BY LIST (a);
CREATE TABLE p1 PARTITION OF p (CHECK (c > 0)) FOR VALUES IN (1) PARTITION BY LIST (b);
CREATE TABLE p11 PARTITION OF p1 DEFAULT;
CREATE TABLE p2 PARTITION OF p DEFAULT;
INSERT INTO p SELECT 2, i, -i FROM generate_series(1, 5000) i;
ANALYZE p;
-- @check
SELECT count(*) FROM p WHERE c < 0;
