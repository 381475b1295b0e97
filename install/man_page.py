"""Print the man page of the command, made from its own help: man_page.py PROGRAM"""

import os
import re
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator

# A command, or an option with its value, and then what it does.
ENTRY = re.compile(r" +((?:-\w, )?\S+(?: [A-Z]\S*)?) +(\S.*)")


def escape(text: str) -> str:
    special = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti"}
    return "".join(special.get(c, c if c.isascii() else rf"\[u{ord(c):04X}]") for c in text)


def guard(line: str) -> str:
    """Keep a line of text from being taken for a request."""
    return rf"\&{line}" if line.startswith(".") else line


def prose(text: str) -> Iterator[str]:
    lines = textwrap.wrap(escape(text), 76, break_long_words=False, break_on_hyphens=False)
    return map(guard, lines)


def entries(lines: list[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        match = ENTRY.fullmatch(line)
        if not match:
            sys.exit(f"man_page.py: cannot split this line of help: {line!r}")
        yield match[1], match[2]


def options(lines: list[str]) -> Iterator[str]:
    for term, meaning in entries(lines):
        flags = re.sub(r"(?<!\S)\\-[^ ,]+", r"\\fB\g<0>\\fR", escape(term))
        yield from (".TP", re.sub(r"(?<= )[A-Z]\S*$", r"\\fI\g<0>\\fR", flags), *prose(meaning))


def verbatim(lines: list[str]) -> Iterator[str]:
    yield from (".RS 4", ".EX", *(guard(escape(line.strip())) for line in lines), ".EE", ".RE")


def paragraphs(texts: list[str]) -> list[str]:
    return [line for text in texts for line in (".PP", *prose(text))]


class Help:
    """One page of help: its usage line, its paragraphs, and its indented lists by heading."""

    def __init__(self, *command: str) -> None:
        text = subprocess.check_output([*command, "--help"], encoding="utf-8")
        usage, *blocks = re.split(r"\n\n+", text.strip())
        self.usage = usage.removeprefix("Usage: ")
        self.texts: list[str] = []
        self.lists: dict[str, list[str]] = {}
        for block in blocks:
            heading, *lines = block.splitlines()
            if heading in ("Commands:", "Options:", "Examples:"):
                self.lists[heading.rstrip(":")] = lines
            else:
                self.texts.append(block)

    def synopsis(self) -> str:
        return re.sub(r"^stepwell( [a-z]+)?", r"\\fB\g<0>\\fR", escape(self.usage))


def page(program: str) -> Iterator[str]:
    overview = Help(program)
    version = subprocess.check_output([program, "--version"], text=True).strip()
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    summary = overview.texts[0].rstrip(".")

    yield f'.TH STEPWELL 1 {time.strftime("%Y-%m-%d", date)} "{version}" "User Commands"'
    yield from (".nh", ".ad l")
    yield from (".SH NAME", *prose(f"stepwell - {summary[0].lower()}{summary[1:]}"))
    yield from (".SH SYNOPSIS", overview.synopsis())
    yield from (".SH DESCRIPTION", *paragraphs(overview.texts)[1:])
    yield from (".SH OPTIONS", *options(overview.lists["Options"]))
    yield ".SH COMMANDS"
    for name, _ in entries(overview.lists["Commands"]):
        command = Help(program, name)
        yield from (f".SS {name}", command.synopsis(), *paragraphs(command.texts))
        yield from options([line for line in command.lists["Options"] if "--help" not in line])
        yield from (".PP", "Examples:", *verbatim(command.lists["Examples"]))
    yield from (".SH EXAMPLES", *verbatim(overview.lists["Examples"]))


if __name__ == "__main__":
    print(*page(sys.argv[1]), sep="\n")
