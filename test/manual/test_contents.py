"""A reader can follow each link, and look up each thing that the extension offers."""

import re

from manual.page import PAGES, name_of


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    broken = [
        f"{name_of(page)}: {name_of(target)}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_each_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}


def test_each_function_setting_and_view_column_is_described(conn):
    conn.execute("LOAD 'gpuagg'")
    names = conn.execute(r"""
        SELECT proname FROM pg_proc WHERE proname LIKE 'gpu\_%'
        UNION SELECT name FROM pg_settings WHERE name LIKE 'gpuagg.%'
        UNION SELECT attname FROM pg_attribute
              WHERE attrelid = ANY ('{gpuagg_engine,gpuagg_stats,gpuagg_cache}'::regclass[])
    """).fetchall()
    manual = "".join(page.read_text() for page in PAGES)
    assert len(names) > 40
    assert [name for (name,) in names if not re.search(rf"`{name}\b", manual)] == []
