"""Every snippet of the manual works; desk.py says what that means for each kind."""

import pytest
from desk import Desk
from givens import GIVENS
from pages import PAGES, page_name, snippets


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)
    desk = Desk()
    yield desk
    desk.names.clear()


def follow(desk, markdown, name="page"):
    for snippet in snippets(markdown):
        try:
            desk.follow(snippet)
        except Exception as error:
            raise AssertionError(f"{name}, line {snippet.line}: {error!r:.200}") from error
    assert not desk.programs_not_run, f"{name}: no shell line runs these"


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_a_pages_snippets_work_in_order(page, desk):
    name = page_name(page)
    if name in GIVENS:
        GIVENS[name](desk)
    follow(desk, page.read_text(), name)


@pytest.mark.parametrize(
    "markdown",
    [
        "```\nunlabelled\n```",
        "```cobol\nSTOP RUN.\n```",
        "```cpp\nint main() { return 1; }\n```",
        "```fortran\nerror stop\nend\n```",
        "```python\nnever closed\n",
        "- item\n  ```python\n  1 / 0\n  ```",
        "```python\nprint(1)\n```\n\n```output\n2\n```",
        "```python unused.py\npass\n```",
        "```c\nint unused;\n```",
        "```c\nsw_begin_step(writer, &error);\n```",
        "```sh\nfalse\ntrue\n```",
        "```sh\nbench/no_such_script\n```",
        "```console\n$ echo a\nb\n```",
        "```console\n$ false\n```",
        '```json\n{"agregators": 4}\n```',
        "```cmake\ntarget_link_libraries(serial PRIVATE stepwell::nothing)\n```",
    ],
)
def test_a_wrong_snippet_is_noticed(markdown, desk):
    with pytest.raises(AssertionError):
        follow(desk, markdown)
