-- Each partition's last page stays pinned until the query ends, and the buffers run out.
SET temp_buffers = 100;
CREATE TEMP TABLE p (k int, v int) PARTITION BY LIST (k);
DO $$ BEGIN FOR k IN 0..109 LOOP EXECUTE format('CREATE TEMP TABLE p%s PARTITION OF p FOR VALUES IN (%s)', k, k); END LOOP; END $$;
INSERT INTO p SELECT g / 10, g FROM generate_series(0, 1099) g;
ANALYZE p;
-- @check scan
SELECT count(*) FROM (SELECT v FROM p WHERE v % 10 = 0 ORDER BY v OFFSET 1) s;
