"""A short tour of the functions and of table offload, beside plain PostgreSQL."""

from pathlib import Path

from bench.functions.cases import CASES, SETUP
from bench.harness.plans import what_ran
from bench.harness.report import ms, number
from bench.harness.server import OWN_PLANS, PRELOAD, hardware, start_engine, where_calls_ran
from bench.harness.session import Session
from bench.harness.timing import Rows, repeat
from cluster import Cluster

ELEMENTS = 2_000_000
ROWS = 2_000_000
SHOWN = ("gpu_argmin", "gpu_count", "gpu_sum", "gpu_group_agg", "gpu_crc_filter")
SETTINGS = PRELOAD | {"jit": "off", "work_mem": "256MB", "shared_buffers": "512MB"}

SAMPLES = f"""
    CREATE TABLE samples (vals float8[], labels int[], data bytea);
    ALTER TABLE samples ALTER vals SET STORAGE EXTERNAL, ALTER labels SET STORAGE EXTERNAL,
                        ALTER data SET STORAGE EXTERNAL;
    INSERT INTO samples
    SELECT array_agg(random()), array_agg(floor(random() * 3)::int),
           string_agg(int4send((random() * 4e9 - 2e9)::int), '')
    FROM generate_series(1, {ELEMENTS});
    ANALYZE samples"""

SALES = f"""
    CREATE TABLE sales AS
    SELECT date '2025-01-01' + (random() * 364)::int AS day,
           (ARRAY['north', 'south', 'east', 'west'])[1 + floor(random() * 4)] AS region,
           1 + (random() * 9)::int AS quantity, (random() * 100)::numeric(8, 2) AS price
    FROM generate_series(1, {ROWS});
    ANALYZE sales"""
CACHE_SALES = "SELECT gpu_cache_table('sales')"
SALES_BY_REGION = """SELECT region, count(*), sum(quantity * price) AS revenue
  FROM sales WHERE day >= '2025-04-01' GROUP BY region ORDER BY revenue DESC"""


def show(session: Session, name: str) -> None:
    case = CASES[name]
    sql, plain_sql = (query.format(table="samples") for query in (case.gpuagg, case.plain))
    where_calls_ran(session)
    first = session.run(sql)
    again = repeat(session, sql, first)
    print(f"\n{sql};\n{indented(again.rows)}")
    print(f"  -- {ms(first)} ms, then {ms(again)} ms: {where_calls_ran(session)}")
    plain = repeat(session, plain_sql, again)
    ratio = number(plain.seconds / again.seconds)
    print(f"{plain_sql};\n  -- {ms(plain)} ms for the same result: {ratio} times as long")


def show_table(cluster: Cluster, session: Session) -> None:
    print(f"\nThe table sales has {ROWS:,} rows. Once it is cached, the planner offloads queries.")
    session.run(SALES)
    print(f"\n{CACHE_SALES};\n  -- {ms(session.run(CACHE_SALES))} ms")
    ran = what_ran(session, SALES_BY_REGION)
    ours = repeat(session, SALES_BY_REGION)
    print(f"{SALES_BY_REGION};\n{indented(ours.rows)}\n  -- {ms(ours)} ms: {ran}")
    with Session(cluster, OWN_PLANS) as plain_session:
        plain = repeat(plain_session, SALES_BY_REGION, ours, min_runs=3)
    ratio = number(plain.seconds / ours.seconds)
    print(f"  -- {ms(plain)} ms with PostgreSQL's own plan: {ratio} times as long")


def indented(rows: Rows) -> str:
    return "\n".join("  " + " | ".join(row) for row in rows)


def main() -> None:
    with Cluster(SETTINGS) as cluster, Session(cluster) as session:
        print(f"\n{hardware(cluster, start_engine(cluster))}\n")
        if reason := session.value("SELECT reason FROM gpuagg_engine"):
            print(f"The CPU engine runs: {reason}.\n")
        examples = Path(__file__).with_suffix(".sql")
        print(cluster.run("psql", "-X", "--echo-queries", "-vON_ERROR_STOP=1", f"-f{examples}"))

        print(f"The table samples has one row, of {ELEMENTS:,} floats, labels and 4-byte records.")
        print("The first call on a value fetches it, and later ones find it in the engine.")
        session.run(SETUP)
        session.run(SAMPLES)
        for name in SHOWN:
            show(session, name)
        show_table(cluster, session)


if __name__ == "__main__":
    main()
