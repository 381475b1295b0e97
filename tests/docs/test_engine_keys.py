"""The table "Which engine uses which key" says what the engines declare."""

import json
import re
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "parameters.md"

# For each key that an engine may leave unused, a value that is nobody's default.
ZSTD = {"codec": "zstd", "level": 8, "shuffle": True}
ASKED = {
    "aggregators": 3,
    "buffer_size": 12345,
    "memory_limit": 1 << 30,
    "sync": "step",
    "io_path": "direct",
    "async": True,
    "commit_every": 7,
    "compression": ZSTD,
    "variables": {"a*": {"compression": ZSTD}},
}


def in_effect(folder, **params):
    file = folder / "io.json"
    file.write_text(json.dumps(params))
    return json.loads(subprocess.check_output(["stepwell", "params", file], timeout=60))


def column(engine):
    """Return what the table says of each key."""
    section = PAGE.read_text().split("### Which engine uses which key")[1].split("\n#")[0]
    head, _, *rows = [line.split("|")[1:-1] for line in section.splitlines() if line[:1] == "|"]
    (index,) = [i for i, title in enumerate(head) if f"`{engine}`" in title]
    return {key: row[index].strip() for row in rows for key in re.findall("`(.*?)`", row[0])}


@pytest.mark.parametrize("engine", ["flush", "hold", "hdf5", "stream", "null"])
def test_the_settings_in_effect_are_as_the_table_says(engine, tmp_path):
    said = column("flush" if engine == "null" else engine)
    found = in_effect(tmp_path, engine=engine, **ASKED)
    defaults = in_effect(tmp_path)
    zlib = {"codec": "zlib", "level": 4, "shuffle": True}
    for key, asked in ASKED.items():
        meanings = {
            "yes": asked,
            "always 1": 1,
            "always the default": defaults.get(key),
            "always `none`": "none" if key == "sync" else defaults.get(key),
            "[any codec becomes `zlib`](engines.md#compression)": (
                zlib if key == "compression" else {"a*": {"compression": zlib}}
            ),
        }
        assert found[key] == meanings[said[key]], key
