"""stepwell plot"""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import re
import stat
import tempfile
from pathlib import Path

import stepwell as sw
from stepwell._commands import CommandError, Parser, UsageError, needing
from stepwell._errors import quote
from stepwell._plot.pictures import LARGEST_VALUE
from stepwell._plot.sampling import Request, sample
from stepwell._plot.slices import parse_key, parse_steps


def limits(text: str) -> tuple[float | None, float | None]:
    try:
        low, high = (float(part) if part else None for part in text.split(":"))
    except ValueError:
        low = high = math.nan
    finite = all(abs(bound) <= LARGEST_VALUE for bound in (low, high) if bound is not None)
    if not finite or (low is not None and high is not None and low >= high):
        raise UsageError(f"--range takes LOW:HIGH, such as 0:1.5 or 0:, not {quote(text)}")
    return low, high


def number(text: str) -> complex:
    for kind in (int, float, complex):
        try:
            return kind(text)
        except ValueError:
            continue
    raise UsageError(f"--fill takes a number, not {quote(text)}")


def block_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise UsageError(f"--block takes a whole number, not {quote(text)}")
    return int(text)


def local_path(text: str) -> Path:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", text):
        raise CommandError(f"{quote(text)} is a URL, and an output must be a local path")
    return Path(text)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser()
    parser.add_argument("dataset")
    parser.add_argument("name")
    parser.add_argument("key", nargs="?")
    parser.add_argument("--step", type=parse_steps)
    parser.add_argument("--block", type=block_number)
    parser.add_argument("--fill", type=number)
    parser.add_argument("--range", type=limits, default=(None, None))
    parser.add_argument("--colormap", default="viridis")
    parser.add_argument("--output", type=local_path, default=Path("plot.png"))
    parser.add_argument("--force", action="store_true")
    given = parser.parse_args(arguments)
    given.key = () if given.key is None else parse_key(given.key)
    if given.output.suffix.lower() != ".png":
        raise UsageError(f"--output must end in .png, unlike {quote(str(given.output))}")
    return given


def check_output(output: Path, dataset: str, force: bool) -> None:
    where = quote(str(output))
    if Path(os.path.realpath(output)).is_relative_to(os.path.realpath(dataset)):
        raise CommandError(f"{where} is the dataset, or is inside it")
    if os.path.lexists(output) and not output.is_file():
        raise CommandError(f"{where} exists, and is not a regular file")
    if output.exists() and not force:
        raise CommandError(f"{where} exists; --force replaces it")


def keep_permissions(descriptor: int, old: Path) -> None:
    """What the old group was allowed is not for another group."""
    if not old.exists():
        return
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    try:
        os.fchown(descriptor, -1, status.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with contextlib.suppress(PermissionError):  # Some filesystems have no permissions.
        os.fchmod(descriptor, mode)


def save(png: bytes, output: Path) -> None:
    """As with dump, the file appears only when it is whole, and a link to it stays a link."""
    target = Path(os.path.realpath(output))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="stepwell-partial-", dir=target.parent) as folder:
            with open(Path(folder, "plot.png"), "wb") as partial:
                partial.write(png)
                partial.flush()
                keep_permissions(partial.fileno(), target)
                os.fsync(partial)
            os.replace(partial.name, target)
    except OSError as error:
        raise CommandError(f"cannot write {quote(str(output))}: {error.strerror}") from None


def main(arguments: list[str]) -> int:
    given = parse(arguments)
    with sw.open(given.dataset) as ds:
        check_output(given.output, given.dataset, given.force)
        picture = sample(ds, Request(given.name, given.key, given.step, given.block, given.fill))
    with needing("plot", "matplotlib"):
        from stepwell._plot.drawing import Style, draw
    png = draw(picture, Style(given.colormap, *given.range))
    check_output(given.output, given.dataset, given.force)  # Reading may have taken long.
    save(png, given.output)
    return 0
