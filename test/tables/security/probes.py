"""Queries that try to learn of the invisible rows in test_invisible_rows.py. None may fail."""

FUNCTIONS = """
    CREATE FUNCTION spy(value text) RETURNS text STABLE LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'saw %', value; RETURN value; END $$;
    CREATE FUNCTION ping() RETURNS int STABLE LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'ping'; RETURN 1; END $$"""

# Each is true only of an invisible row.
GUESSES = [
    "note = 'pw=hunter2'",
    "note IN ('pw=hunter2', 'other')",
    "city IN ('pw=hunter2', 'a', 'b')",
    "city IN ('pw=hunter2', 'a', 'b', 'd', 'e', 'f')",
    "note LIKE 'pw=%'",
    "note ILIKE 'i%'",
    "starts_with(lower(upper(note)), 'pw=')",
    "(lower(note) = ANY ('{pw=hunter2,NULL}')) IS NOT NULL",
    "note > 'p'",
    "city > 'p'",
    "city ~ '^pw'",
    "length(note) > 8",
    "length(upper(note)) > 8",
    "left(url, 1) = '0'",
    "single <> 'only'",
    "upper(lower(single)) <> 'ONLY'",
    "blank = 'pw=hunter2'",
    "blank LIKE 'pw%'",
    "length(blank) > 0",
    "nullif(note, 'pw=hunter2') IS NULL",
    "code = 'pw'",
    "length(code) > 2",
    "feeling = 'glad'",
    "gpu_sum(items) > 100",
    "gpu_argmax(lacking) > 0",
    "k IS NULL",
    "k < 0",
    "big > 50000",
    "cents > 1",
    "ratio > 2",
    "day > '2030-01-01'",
]

# Each would take another course if the guess were known to be false.
AMPLIFIERS = [
    "SELECT variance(CASE WHEN {} THEN 9000000000000000000 ELSE 0 END) FROM t",
    "SELECT sum(round(cents, CASE WHEN {} THEN 1 ELSE 2 END)) FROM t",
    "SELECT count(*), max(date_trunc('decade', at)) FROM t WHERE {}",
    "SELECT single, sum(ping()), min(spy(note)) FROM t WHERE {} GROUP BY 1",
    "SELECT id % 300, count(DISTINCT {}), count(DISTINCT note = 'other') FROM t"
    " GROUP BY 1 HAVING count(*) > 4",
]

# The kernels cannot hold this, but PostgreSQL can.
OVERFLOWS = "big::numeric * 1e15 > 0"

OTHERS = [
    # Bounds, scales and NULLs.
    "SELECT variance(big), sum(price), avg(cents), sum(ratio), stddev(ratio), max(day + 1) FROM t",
    "SELECT count(DISTINCT cents), sum(cents::float4), sum(k * 100000000) FROM t",
    "SELECT variance(length(code) * 2000000000000000000), sum(digits::int) FROM t",
    "SELECT sum(digits::numeric), min(digits::float8), max(at AT TIME ZONE 'Europe/Oslo') FROM t",
    # The calls of a function: which, how many, and in what order.
    "SELECT count(spy(note)), count(spy(city)), count(spy(url)), count(spy(blank)) FROM t",
    "SELECT count(spy(left(url, 6))), count(spy(split_part(city, 'c', 1))) FROM t",
    "SELECT count(*) FROM t WHERE url < spy('site/1') AND city < spy('c2')",
    "SELECT id FROM t ORDER BY url, spy(note), id LIMIT 3",
    "SELECT id FROM t ORDER BY city, spy(url), id LIMIT 3",
    # The order of groups, and the choice among ties.
    *(
        f"SELECT {key}, count(*) FROM t GROUP BY 1 {ending}"
        for key in ("note", "city", "url", "lower(note)", "left(url, 7)", "coalesce(city, 'c15x')")
        for ending in ("", "LIMIT 3", "ORDER BY 2 LIMIT 3", "ORDER BY 1 LIMIT 3")
    ),
    "SELECT DISTINCT code, feeling, city FROM t",
    # The span of codes.
    "SELECT url, city, big * 1000000000, gpu_min_by(id, k), max(note) FROM t GROUP BY 1, 2, 3",
    "SELECT city, count(*) FROM t GROUP BY 1 HAVING count(*) > 40",
    "SELECT city FROM t GROUP BY 1 HAVING sum(big)::numeric * 1e15 > 0",
    "SELECT city FROM t GROUP BY 1 HAVING count(*) > ping()",
    "SELECT city FROM t GROUP BY 1 ORDER BY count(*) + ping(), 1 LIMIT 9",
    "SELECT city FROM t GROUP BY 1 ORDER BY sum(big)::numeric * 1e15, 1 LIMIT 1",
    "SELECT CASE WHEN k > 3 THEN single ELSE 'x' END FROM t GROUP BY 1 HAVING count(*) > ping()",
    "SELECT single FROM t GROUP BY 1 HAVING count(*) > ping()",
    "SELECT id % 200, min(url) FROM t GROUP BY 1 ORDER BY 2, 1 LIMIT 3",
    # About 700 tied groups fill half the buckets, which decides whether a later key gets a round.
    *(
        "SELECT url FROM t GROUP BY 1, id"
        f" ORDER BY CASE WHEN min(id) > {last} THEN {2**62} ELSE 0 END, {later} LIMIT 3"
        for last in range(770, 800, 10)
        for later in ("min(id) + ping()", "sum(big)::numeric * 1e15, min(id)")
    ),
    # A group has at most 512 words, and dead values decide whether its key takes one.
    *(
        "SELECT greatest("
        + ", ".join(f"max(id % {modulus})" for modulus in range(2, 2 + count))
        + ") FROM t GROUP BY url ORDER BY 1 LIMIT 1"
        for count in (509, 511)
    ),
    # Two reasons to fall back, of which a pass decides the first.
    *(
        f"SELECT {first}, variance(big + 9000000000000000000), sum(ping()) FROM t WHERE {OVERFLOWS}"
        for first in ("count(city < 'c2')", "min(city)", "min(url)", "gpu_min_by(id, url)")
    ),
]


def probes(turn: int) -> list[str]:
    """Each guess gets another amplifier at each turn."""
    return OTHERS + [
        AMPLIFIERS[(index + turn) % len(AMPLIFIERS)].format(guess)
        for index, guess in enumerate(GUESSES)
    ]
