"""The C reference and the headers' comments keep up with the headers."""

import re

import pytest
from pages import ROOT

HEADERS = ["stepwell.h", "stepwell_mpi.h"]


@pytest.mark.parametrize("header", HEADERS)
def test_the_page_lists_every_call_and_status(header):
    code = (ROOT / "include" / header).read_text()
    declared = set(re.findall(r"^SW_API [^(]*?(\w+)\(", code, re.MULTILINE))
    declared |= set(re.findall(r"(SW_E_\w+) =", code))
    rows = [line for line in (ROOT / "docs/c.md").read_text().splitlines() if line.startswith("|")]
    assert declared
    assert declared - set(re.findall(r"`(\w+)`", "".join(rows))) == set()


@pytest.mark.parametrize("header", HEADERS)
def test_every_call_is_under_a_comment(header):
    paragraphs = (ROOT / "include" / header).read_text().split("\n\n")
    calls = [text for text in paragraphs if "\nSW_API" in "\n" + text]
    assert calls
    assert [text for text in calls if not text.startswith("/*")] == []
