"""Clients that mix functions, table queries, writes and loads, and check every answer."""

from __future__ import annotations

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random

from cluster import Cluster
from stored_arrays import store_arrays
from support import MB, Connection, engine, wait_until
from tables.observe import Outcome, outcome
from tables.server import set_budget

TABLES = ("events", "ledger", "reloaded")
ARRAYS, ARRAY_MB = 3, 2
BRANCHES = 128  # Each writer has one of its own.
HOT_ROWS = 16 * BRANCHES

TOTALS = "SELECT region, count(*), sum(amount), max(at) FROM events GROUP BY 1 ORDER BY 1"
QUERIES = (
    TOTALS,
    "SELECT page, sum(amount) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5",
    "SELECT count(DISTINCT id / 3), count(*) FILTER (WHERE page LIKE '%77%') FROM events",
    "SELECT id, page FROM events WHERE amount = 1.23 AND region < 3 ORDER BY id",
)
AUDIT = "SELECT branch % 4, count(*), sum(balance) FROM ledger GROUP BY 1 ORDER BY 1"
RELOADED = "SELECT count(*), sum(amount), min(page) FROM reloaded"
FUNCTIONS = """
    SELECT gpu_argmin(arr), gpu_sum(arr), (SELECT max(idx) FROM gpu_filter(arr, '<', 1)),
           (SELECT count(*) FROM gpu_group_agg(arr, arr))
    FROM arrays WHERE id = {}"""


def create_tables(conn: Connection, rows: int) -> None:
    store_arrays(conn, ARRAYS, ARRAY_MB)
    conn.execute(f"""
        CREATE TABLE events AS
        SELECT g AS id, g % 7 AS region, (g % 997 / 100.0)::numeric(9, 2) AS amount,
               '/page/' || g % 5003 AS page, timestamp '2020-01-01' + g * interval '1 s' AS at
        FROM generate_series(1, {rows}) g;
        CREATE TABLE reloaded AS SELECT * FROM events WHERE id % 4 = 0;
        CREATE TABLE ledger AS
        SELECT g AS id, g % {BRANCHES} AS branch, 1000 AS balance, 0 AS writes
        FROM generate_series(0, {max(rows // 4, 2 * HOT_ROWS)}) g;
        CREATE INDEX ON ledger (id)""")
    conn.execute("VACUUM ANALYZE")
    for table in TABLES:
        conn.execute("SELECT gpu_cache_table(%s)", [table])


def assert_no_memory_is_held(conn: Connection) -> None:
    """With no budget the engine gives up all that is idle, so whatever stays has leaked."""
    for memory in ("host_memory", "device_memory"):
        set_budget(conn, memory, 0)
    wait_until(
        lambda: (state := engine(conn)).host_memory_used == state.device_memory_used == 0,
        "the engine holds no memory",
    )
    conn.execute("ALTER SYSTEM RESET ALL")


class Client:
    """One connection. Each of its public methods is a role, which it plays again and again."""

    def __init__(self, conn: Connection, number: int, expected: dict[str, Outcome]) -> None:
        self._conn = conn
        self._number = number
        self._expected = expected
        self._random = Random(number)
        self._writes: int | None = None
        self.statements = 0

    def call_functions(self) -> None:
        row = self._random.randint(1, ARRAYS)
        self._expect(FUNCTIONS.format(row), row, ARRAY_MB * MB // 4 - 1, row, 2)

    def query_by_cost(self) -> None:
        self._run("SET gpuagg.offload = auto")
        self.query()

    def query(self) -> None:
        for query in QUERIES:
            self._check(query)

    def write(self) -> None:
        """Move money within the client's branch, which a stale block would count wrongly."""
        branch = self._number % BRANCHES
        own_writes = f"SELECT sum(writes) FROM ledger WHERE branch = {branch}"
        if self._writes is None:
            self._writes = int(self._run(own_writes).rows[0][0] or 0)
        payer, payee = self._random.sample(range(branch, HOT_ROWS, BRANCHES), 2)
        commits = self._random.random() < 0.8
        self._run(f"""
            BEGIN;
            UPDATE ledger SET balance = balance - 7, writes = writes + 1 WHERE id = {payer};
            WITH old AS (DELETE FROM ledger WHERE id = {payee} RETURNING *)
            INSERT INTO ledger SELECT id, branch, balance + 7, writes FROM old;
            {"COMMIT" if commits else "ROLLBACK"}""")
        self._writes += commits
        self._expect(own_writes, self._writes)
        self._check(AUDIT)

    def reload(self) -> None:
        self._run("SET client_min_messages = error")
        for function in ("gpu_uncache_table", "gpu_cache_table"):
            self._run(f"SELECT {function}('reloaded')")
            self._check(RELOADED)

    def _run(self, statement: str) -> Outcome:
        result = outcome(self._conn, statement)
        assert result.sqlstate is None, f"{statement}: {result.message}"
        self.statements += 1
        return result

    def _check(self, query: str) -> None:
        result = self._run(query)
        assert result == self._expected[query], f"{query}: wrong result {result.rows}"

    def _expect(self, query: str, *values: int) -> None:
        rows = self._run(query).rows
        assert rows == [tuple(map(str, values))], f"{query}: {rows} in place of {values}"


ROLES = (Client.call_functions, Client.query, Client.write, Client.query_by_cost)


class MixedLoad:
    """The clients' progress, and the first failure of any."""

    def __init__(self, clients: int) -> None:
        self.rounds = [0] * clients
        self.statements: Counter[str] = Counter()
        self.failure: BaseException | None = None

    def check(self) -> None:
        if self.failure:
            raise self.failure

    def run_for(self, seconds: float) -> None:
        time.sleep(seconds)
        self.check()

    def wait_for_a_round(self) -> None:
        """Wait until each client has begun and finished a round."""
        goals = [count + 2 for count in self.rounds]

        def is_done() -> bool:
            self.check()
            return all(count >= goal for count, goal in zip(self.rounds, goals, strict=True))

        wait_until(is_done, "each client has made a round", 120)


@contextmanager
def mixed_load(cluster: Cluster, clients: int, first_number: int = 0) -> Iterator[MixedLoad]:
    """Keep the clients busy. Any error, lost connection or wrong answer is raised."""
    with cluster.connect(settings={"gpuagg.offload": "off"}) as conn:
        expected = {query: outcome(conn, query) for query in (*QUERIES, AUDIT, RELOADED)}
    load = MixedLoad(clients)
    stop = threading.Event()
    lock = threading.Lock()

    def play(number: int, role: Callable[[Client], None]) -> None:
        try:
            with cluster.connect(settings={"gpuagg.offload": "always"}) as conn:
                client = Client(conn, first_number + number, expected)
                while not stop.is_set():
                    role(client)
                    load.rounds[number] += 1
            with lock:
                load.statements[role.__name__] += client.statements
        except Exception as error:
            load.failure = load.failure or error

    with ThreadPoolExecutor(clients) as pool:
        pool.map(play, range(clients), itertools.chain([Client.reload], itertools.cycle(ROLES)))
        try:
            yield load
        finally:
            stop.set()
    load.check()
