"""The manual's pages, and the snippets, links and headings in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "examples" / "README.md",
    ROOT / "CHANGELOG.md",
]

FENCE = re.compile(r"^( *)```(?P<label>[^\n]*)\n(?P<text>.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass
class Snippet:
    line: int
    language: str
    file: str  # the name after the language, as in ```json io.json; or empty
    text: str
    output: str | None = None  # from the ```output block that follows it


def page_name(page: Path) -> str:
    return str(page.relative_to(ROOT))


def snippets(markdown: str) -> list[Snippet]:
    assert not re.search(r"```|~~~", FENCE.sub("", markdown)), "a fence is not closed"
    found: list[Snippet] = []
    for fence in FENCE.finditer(markdown):
        language, _, file = fence["label"].partition(" ")
        text = textwrap.dedent(fence["text"])
        if language == "output":
            found[-1].output = text
        else:
            found.append(
                Snippet(markdown.count("\n", 0, fence.end("label")) + 1, language, file, text)
            )
    return found


def links(markdown: str) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", markdown))
    return re.findall(r"\]\(([^)\s]+)\)", prose)


def anchors(markdown: str) -> set[str]:
    """Those that GitHub gives the headings."""
    found: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", FENCE.sub("", markdown), re.MULTILINE):
        anchor = first = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def code_spans(markdown: str) -> list[str]:
    return re.findall(r"`([^`]+)`", FENCE.sub("", markdown))
