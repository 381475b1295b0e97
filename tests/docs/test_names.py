"""What the manual names in its prose exists."""

import re
import subprocess

import pytest
from pages import PAGES, ROOT, code_spans, page_name

C_NAME = r"\b(?:sw|SW)_\w+"


@pytest.fixture(scope="module")
def paths():
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    return [f"/{path}" for path in subprocess.check_output(command, cwd=ROOT, text=True).split()]


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_the_c_names_and_source_files_on_a_page_exist(page, paths):
    spans = code_spans(page.read_text())
    sources = [*ROOT.glob("include/*.h")]
    if page.name in ("fortran.md", "CHANGELOG.md"):
        sources.append(ROOT / "fortran" / "stepwell.f90")
    declared = {name for file in sources for name in re.findall(C_NAME, file.read_text())}
    gone = re.findall(C_NAME, " ".join(re.findall(r"\| ([^|]*) (?:is|are) gone", page.read_text())))
    assert set(re.findall(C_NAME + r"\b(?!\*)", " ".join(spans))) - declared == set(gone)
    saved = re.findall(r"^```\w+ (\S+)", page.read_text(), re.MULTILINE)
    files = [
        span for span in spans if re.fullmatch(r"[a-z_/0-9]+\.(c|h|cpp|hpp|f90|py|pyx|build)", span)
    ]
    missing = [file for file in files if not any(path.endswith(f"/{file}") for path in paths)]
    assert set(missing) <= set(saved)
