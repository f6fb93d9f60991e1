"""The tables of the overhead suite."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    tables: list[str]
    loading: list[str]


def _series(count: float) -> str:
    return f"generate_series(1, {max(1, round(count))}) i"


def _orders(scale: float) -> Dataset:
    """The orders are spread over a year, and a customer has about 400."""
    rows = round(1e6 * scale)
    return Dataset(
        ["orders", "regions"],
        [
            f"""CREATE TABLE orders AS SELECT
                i AS id, (hashint4(i) & 2147483647) % {rows // 400 + 1} AS customer,
                i % 5 AS region, i % 100 AS quantity, (i % 1000)::numeric(12, 2) AS amount,
                timestamptz '2025-01-01' + i * interval '365 days' / {rows} AS at,
                'note ' || md5((i % {rows // 5 + 1})::text) AS note, 0 AS flag
            FROM {_series(rows)}""",
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
            "CREATE INDEX ON orders (customer)",
            "CREATE INDEX ON orders (at)",
            f"""CREATE TABLE regions AS
            SELECT i - 1 AS region, 'region ' || i AS name FROM {_series(5)}""",
            """CREATE OR REPLACE FUNCTION total_of_ranges() RETURNS numeric LANGUAGE plpgsql AS $$
            DECLARE
                total numeric := 0;
            BEGIN
                FOR i IN 1..200 LOOP
                    total := total + (SELECT sum(amount) FROM orders WHERE id BETWEEN i AND i + 20);
                END LOOP;
                RETURN total;
            END $$""",
            """CREATE OR REPLACE FUNCTION costly(n bigint) RETURNS bigint LANGUAGE plpgsql STABLE
            AS $$ BEGIN RETURN (SELECT count(*) FROM generate_series(1, 2000 + n)); END $$""",
        ],
    )


def _ledger(scale: float) -> Dataset:
    return Dataset(
        ["ledger"],
        [
            f"CREATE TABLE ledger AS SELECT i AS id, i % 1000 amount FROM {_series(3e6 * scale)}",
            "ALTER TABLE ledger ADD PRIMARY KEY (id)",
        ],
    )


def _documents(scale: float) -> Dataset:
    return Dataset(
        ["documents"],
        [
            "CREATE TABLE documents (id int, kind int, padding text, body text)",
            "ALTER TABLE documents ALTER body SET STORAGE EXTERNAL",
            f"""INSERT INTO documents SELECT i, i % 5, repeat('p', 200),
                CASE WHEN i % 20 = 0 THEN repeat('lorem ipsum ' || i, 3000) END
            FROM {_series(4e4 * scale)}""",
        ],
    )


def _partitions(count: int, rows: float) -> Dataset:
    partition = "CREATE TABLE readings_{0} PARTITION OF readings FOR VALUES IN ({0})"
    return Dataset(
        ["readings"],
        [
            "CREATE TABLE readings (part int, sensor int, value int) PARTITION BY LIST (part)",
            *(partition.format(part) for part in range(count)),
            f"INSERT INTO readings SELECT i % {count}, i % 5, i FROM {_series(rows)} ORDER BY 1",
        ],
    )


def _logins(scale: float) -> Dataset:
    """Ten tenants follow each other through a year, and no two logins have the same token."""
    rows = max(10, round(1e6 * scale))
    return Dataset(
        ["logins"],
        [
            f"""CREATE TABLE logins AS SELECT
                i AS id, (i - 1)::int8 * 10 / {rows} AS tenant, i % 1000 AS device,
                timestamptz '2025-01-01' + i * interval '365 days' / {rows} AS at,
                md5(i::text) AS token,
                'user' || abs(hashint4(i) % 200000) || '@example.com' AS address
            FROM {_series(rows)}""",
            "ALTER TABLE logins ADD PRIMARY KEY (id)",
            "CREATE INDEX ON logins (tenant, at)",
        ],
    )


def _days(scale: float) -> Dataset:
    """The ids rise from day to day, and each day has sales of thousands of the articles."""
    rows = max(100, round(9e5 * scale))
    partition = "CREATE TABLE sales_{0} PARTITION OF sales FOR VALUES IN ({0})"
    return Dataset(
        ["sales"],
        [
            """CREATE TABLE sales (id int, day int, article int, price numeric(10, 2), code text)
            PARTITION BY LIST (day)""",
            *(partition.format(day) for day in range(100)),
            f"""INSERT INTO sales
            SELECT i, (i - 1)::int8 * 100 / {rows}, abs(hashint4(i) % 20000), i % 1000 / 10.0,
                'voucher ' || i % 3000
            FROM {_series(rows)}""",
            "CREATE INDEX ON sales (id)",
            "CREATE INDEX ON sales (article)",
        ],
    )


def _star(scale: float) -> Dataset:
    return Dataset(
        ["facts", "dimension"],
        [
            f"""CREATE TABLE facts AS
            SELECT i AS id, i % 1000 AS key, (i::int8 * 7919 % 100000)::int AS value
            FROM {_series(5e5 * scale)}""",
            "CREATE INDEX ON facts (key)",
            f"CREATE TABLE dimension AS SELECT i - 1 AS key FROM {_series(1000)}",
        ],
    )


def _trade(scale: float) -> Dataset:
    """A product has four offers, and a third of the clients have bought nothing."""
    products, vendors, clients = (max(3, round(n * scale)) for n in (2e5, 1e4, 1.5e5))
    return Dataset(
        ["products", "vendors", "offers", "clients", "purchases"],
        [
            f"""CREATE TABLE products AS SELECT
                i AS id, 'maker ' || abs(hashint4(i) % 25) AS maker,
                'line ' || i % 29 || ' model ' || i % 5 AS model, abs(hashint4(-i) % 50) AS size
            FROM {_series(products)}""",
            f"""CREATE TABLE vendors AS SELECT
                i AS id, concat(md5(i::text), CASE i % 500 WHEN 0 THEN ' often late' END) remark
            FROM {_series(vendors)}""",
            f"""CREATE TABLE offers AS
            SELECT (i + 3) / 4 AS product, 1 + abs(hashint4(i) % {vendors}) AS vendor
            FROM {_series(4 * products)}""",
            f"""CREATE TABLE clients AS SELECT
                i AS id, 10 + i % 25 || '-' || abs(hashint4(i) % 10000000) AS phone,
                (hashint4(-i) % 500000 / 100.0 + 4000)::numeric(12, 2) AS balance
            FROM {_series(clients)}""",
            f"""CREATE TABLE purchases AS
            SELECT i AS id, abs(hashint4(i) % {clients // 3}) * 3 + 1 + i % 2 AS client
            FROM {_series(7 * clients)}""",
            *(f"ALTER TABLE {t} ADD PRIMARY KEY (id)" for t in ("products", "vendors", "clients")),
            "CREATE INDEX ON offers (product)",
        ],
    )


DATASETS: dict[str, Callable[[float], Dataset]] = {
    "orders": _orders,
    "ledger": _ledger,
    "documents": _documents,
    "12 partitions": lambda scale: _partitions(12, 2.4e5 * scale),
    "30 partitions": lambda scale: _partitions(30, 1.8e6 * scale),
    "2,000 partitions": lambda scale: _partitions(2000, 1e6 * scale),
    "logins": _logins,
    "100 days": _days,
    "star": _star,
    "trade": _trade,
}
