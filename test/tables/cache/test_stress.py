"""Writers, VACUUM, loads and readers at once.

It must fail in a build with COPT=-DGPUAGG_TRUST_MAP_BITS, which leaves out the check of LSNs.
"""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from random import Random
from threading import Event

from support import Connect, Connection, Reconfigure
from tables import accounts
from tables.observe import Blocks, blocks_read

SECONDS = 5
# On a slow machine the test goes on until this many reads used both the cache and the heap.
MIXED_READS = 50


def write(conn: Connection, rng: Random) -> None:
    low = rng.randint(1, accounts.ROWS)
    some = f"id BETWEEN {low} AND {low + rng.choice([0, 0, 3, 150])}"
    statement = rng.choice(
        [
            f"UPDATE accounts SET balance = balance + 1, note = 'n{low % 9}' WHERE {some}",
            f"DELETE FROM accounts WHERE {some} AND id % 2 = 0",
            f"INSERT INTO accounts SELECT -id, branch, id, 'new' FROM accounts WHERE {some}",
            # Lets VACUUM shorten the table.
            "DELETE FROM accounts WHERE id < 0",
        ]
    )
    # The lock keeps two writers from a deadlock, and conflicts with nothing else.
    conn.execute(f"BEGIN; SELECT pg_advisory_xact_lock(1); {statement}")
    conn.execute("ROLLBACK" if rng.random() < 0.2 else "COMMIT")


def read(conn: Connection) -> Blocks:
    conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    accounts.check_rows(conn)
    blocks = blocks_read(conn, accounts.AGGREGATE.format("accounts"))
    conn.execute("COMMIT")
    return blocks


def test_stress(connect: Connect, reconfigure: Reconfigure, each_engine: str) -> None:
    reconfigure({"gpuagg.background_interval": 100, "gpuagg.engine": each_engine})
    owner = connect()
    owner.execute("SET gpuagg.segment_blocks = 16")
    accounts.create_cached(owner)
    reads: list[Blocks] = []
    stop = Event()

    def repeat(action: Callable[[Connection], object], pause: float) -> None:
        with connect() as conn:
            while not stop.wait(pause):
                action(conn)

    def mixed_reads() -> int:
        return sum(1 for blocks in reads if blocks.cached and blocks.heap)

    first, second = Random(1), Random(2)
    actions = [
        (lambda conn: write(conn, first), 0.01),
        (lambda conn: write(conn, second), 0.03),
        (lambda conn: conn.execute("VACUUM (INDEX_CLEANUP ON) accounts"), 0.01),
        (accounts.cache, 0.2),
        (lambda conn: reads.append(read(conn)), 0.002),
        (lambda conn: reads.append(read(conn)), 0.05),
    ]
    with ThreadPoolExecutor(len(actions)) as pool:
        threads = [pool.submit(repeat, *action) for action in actions]
        deadline = time.monotonic() + 12 * SECONDS
        while not wait(threads, SECONDS, FIRST_EXCEPTION).done:
            if mixed_reads() >= MIXED_READS or time.monotonic() > deadline:
                break
        stop.set()
    for thread in threads:
        thread.result()
    assert mixed_reads() >= MIXED_READS
