-- A lineitem table with TPC-H's columns and value ranges, made without dbgen. Not a TPC-H result.
-- Run in DuckDB after `SET VARIABLE n = 60000000;` (the size of scale factor 10).
CREATE MACRO pick(i, salt, n) AS (hash(i * 31 + salt) % n::UBIGINT)::BIGINT;
CREATE MACRO word(i, salt) AS
  ['quick','silent','final','regular','express','pending','ironic','special','bold','even',
   'packages','requests','accounts','deposits','foxes','ideas','sleep','wake','haggle','nag',
   'above','against','along','among','beans','pinto','slyly','blithely','carefully','furiously'
  ][1 + pick(i, salt, 30)];
-- DuckDB scans a table on all cores, but range() on one.
CREATE TABLE numbers AS FROM range(getvariable('n')) t(i);
CREATE TABLE lineitem AS
WITH base AS (
  SELECT i, i // 4 + 1 AS orderkey, 1 + pick(i, 1, getvariable('n') // 30) AS partkey,
         1 + pick(i, 2, 50) AS quantity,
         DATE '1992-01-01' + pick(i // 4, 3, 2406)::INT AS orderdate
  FROM numbers
), dated AS (
  SELECT *, orderdate + 1 + pick(i, 4, 121)::INT AS shipdate,
         shipdate + 1 + pick(i, 5, 30)::INT AS receiptdate
  FROM base
)
SELECT orderkey::BIGINT AS l_orderkey,
       partkey::INT AS l_partkey,
       (1 + pick(i, 6, getvariable('n') // 600))::INT AS l_suppkey,
       (1 + i % 4)::INT AS l_linenumber,
       quantity::DECIMAL(15,2) AS l_quantity,
       (quantity * (90000 + partkey // 10 % 20001 + 100 * (partkey % 1000)) * 0.01)::DECIMAL(15,2)
         AS l_extendedprice,
       (pick(i, 7, 11) * 0.01)::DECIMAL(15,2) AS l_discount,
       (pick(i, 8, 9) * 0.01)::DECIMAL(15,2) AS l_tax,
       CASE WHEN receiptdate > DATE '1995-06-17' THEN 'N' ELSE ['R','A'][1 + pick(i, 9, 2)] END
         AS l_returnflag,
       CASE WHEN shipdate > DATE '1995-06-17' THEN 'O' ELSE 'F' END AS l_linestatus,
       shipdate AS l_shipdate,
       orderdate + 30 + pick(i, 10, 61)::INT AS l_commitdate,
       receiptdate AS l_receiptdate,
       ['DELIVER IN PERSON','COLLECT COD','NONE','TAKE BACK RETURN'][1 + pick(i, 11, 4)]
         AS l_shipinstruct,
       ['REG AIR','AIR','RAIL','SHIP','TRUCK','MAIL','FOB'][1 + pick(i, 12, 7)] AS l_shipmode,
       concat_ws(' ', word(i, 13), word(i, 14), word(i, 15), word(i, 16), pick(i, 17, 1000))
         AS l_comment
FROM dated;
DROP TABLE numbers;
