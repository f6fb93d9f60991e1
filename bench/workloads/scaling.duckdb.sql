-- Keys named after their number of groups. Multiplying by a prime scatters each group's rows.
-- Run in DuckDB after `SET VARIABLE n = 10000000;`.
CREATE TABLE scaling AS
SELECT 1 AS one,
       (scattered % 100)::INT AS hundred,
       (scattered % (getvariable('n') // 100))::INT AS hundredth,
       (scattered % (getvariable('n') // 2))::INT AS half,
       (hash(i) % 1000000)::INT AS amount
FROM (SELECT i, i * 2654435761 AS scattered FROM range(getvariable('n')) t(i));
