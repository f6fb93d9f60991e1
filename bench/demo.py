"""A short tour of the functions, beside plain SQL."""

from pathlib import Path

from bench.cases import CASES, SETUP
from bench.report import ms, number
from bench.server import hardware, start_engine, take_stats
from bench.session import Session
from bench.timing import Rows, repeat
from cluster import Cluster

ELEMENTS = 2_000_000
SHOWN = ("gpu_argmin", "gpu_count", "gpu_sum", "gpu_group_agg", "gpu_crc_filter")

SAMPLES = f"""
    CREATE TABLE samples (vals float8[], labels int[], data bytea);
    ALTER TABLE samples ALTER vals SET STORAGE EXTERNAL, ALTER labels SET STORAGE EXTERNAL,
                        ALTER data SET STORAGE EXTERNAL;
    INSERT INTO samples
    SELECT array_agg(random()), array_agg(floor(random() * 3)::int),
           string_agg(int4send((random() * 4e9 - 2e9)::int), '')
    FROM generate_series(1, {ELEMENTS});
    ANALYZE samples"""


def show(session: Session, name: str) -> None:
    case = CASES[name]
    sql, plain_sql = (query.format(table="samples") for query in (case.gpuagg, case.plain))
    take_stats(session)
    first = session.run(sql)
    again = repeat(session, sql, first)
    print(f"\n{sql};\n{indented(again.rows)}")
    print(f"  -- {ms(first)} ms, then {ms(again)} ms: {take_stats(session)}")
    plain = repeat(session, plain_sql, again)
    ratio = number(plain.seconds / again.seconds)
    print(f"{plain_sql};\n  -- {ms(plain)} ms for the same result: {ratio} times as long")


def indented(rows: Rows) -> str:
    return "\n".join("  " + " | ".join(row) for row in rows)


def main() -> None:
    with Cluster({"jit": "off", "work_mem": "256MB"}) as cluster, Session(cluster) as session:
        print(f"\n{hardware(cluster, start_engine(cluster))}\n")
        examples = Path(__file__).with_suffix(".sql")
        print(cluster.run("psql", "-X", "--echo-queries", "-vON_ERROR_STOP=1", f"-f{examples}"))

        print(f"The table samples has one row, of {ELEMENTS:,} floats, labels and 4-byte records.")
        print("The first call on a value fetches it, and later ones find it in the engine.")
        session.run(SETUP)
        session.run(SAMPLES)
        for name in SHOWN:
            show(session, name)


if __name__ == "__main__":
    main()
