import re

import pytest

from tests.docs.manual import MANUAL, PAGES, ROOT, anchors, code_spans, links


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if "://" not in link and not leads_somewhere(link)] == []


def test_the_index_lists_every_page():
    listed = {f"docs/{link.partition('#')[0]}" for link in links("docs/README.md")}
    assert set(MANUAL) - listed == {"docs/README.md"}


def test_the_source_files_that_are_named_exist():
    source = re.compile(r"(?<![\w/.-])(?:dashboard|sessions|hooks_registry|tests)/[\w/.]*")
    paths = {path for span in code_spans() for path in source.findall(span)}
    assert "sessions/worker/attempt/runner.py" in paths
    assert {path for path in paths if not (ROOT / path).exists()} == set()
