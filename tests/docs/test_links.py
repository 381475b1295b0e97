"""The manual's links lead somewhere, and every page can be found from the README."""

import pytest
from pages import PAGES, ROOT, anchors, links, page_name


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_relative_links_and_anchors_resolve(page):
    broken = []
    for link in links(page.read_text()):
        if "://" in link:
            continue
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            broken.append(link)
    assert not broken


def test_the_readmes_table_lists_every_page():
    readme, *others = PAGES
    rows = [line for line in readme.read_text().splitlines() if line.startswith("| [")]
    assert sorted(ROOT / links(row)[0] for row in rows) == sorted(others)
