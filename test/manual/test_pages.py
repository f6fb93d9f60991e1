"""The manual's SQL runs, and gives the results that the pages show. page.py has the notation."""

import pytest

from manual.page import PAGES, name_of
from manual.reader import follow
from support import take_stats


@pytest.mark.parametrize("page", [p for p in PAGES if "```sql\n" in p.read_text()], ids=name_of)
def test_examples_give_what_the_page_shows(page, cluster, has_gpu):
    follow(page, cluster, has_gpu)
    if page.parent.name == "examples":
        with cluster.connect() as conn:
            places = {
                (s.engine, s.fallback_reason) for s in take_stats(conn) if s.process == "engine"
            }
        assert places == {("gpu" if has_gpu else "cpu", None)}


def test_a_page_that_misleads_fails(cluster, tmp_path):
    page = tmp_path / "page.md"
    for block, complaint in [
        ("SELECT 12;\n--  1", "It gave:\n12"),
        ("VALUES (1), (2);\n--  1", "It gave:\n1\n2"),
        ("VALUES (1), (2);\n--  ...\n--  3", "It gave:\n1\n2"),
        ("SELECT 1;\n--  ERROR: ...", "It gave:\n1"),
        ("SELECT 1 / 0;", "division by zero"),
        ("SELECT 1 / 0;\n--  ...", "division by zero"),
        ("SELECT 1;\n\n--  2", "a result must follow"),
        ("SELECT 1;\nSELECT 2", "page.md:3: the statement has no end"),
    ]:
        page.write_text(f"```sql\n{block}\n```\n")
        with pytest.raises((AssertionError, ValueError), match=complaint):
            follow(page, cluster, has_gpu=False)
