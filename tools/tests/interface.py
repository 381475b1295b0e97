"""Print what scripts may rely on: subcommands, operands, options, and the keys of --json.

python tools/tests/interface.py > tools/tests/interface.txt
"""

import re
import tempfile
from pathlib import Path

import numpy as np

import stepwell as sw
from harness import json_of, text_of

# The keys inside these are the user's, or are those of docs/parameters.md.
OPAQUE = ("attributes", "params")


def options():
    listed = text_of("--help").split("Commands:\n")[1].split("\n\n")[0]
    for command, *_ in map(str.split, listed.splitlines()):
        text = text_of(command, "--help")
        yield f"{command} {text.splitlines()[0].split('[OPTIONS] ')[1]}"
        for option in sorted(
            re.findall(r"^ +((?:-\w, )?--\S+(?: [A-Z:]+\b)?)", text, re.MULTILINE)
        ):
            if option != "-h, --help":
                yield f"{command} {option}"


def keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in OPAQUE:
                yield from keys(item, f"{path}.{key}")


def json_keys(path):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("rows", np.zeros((1000, 100)), join=True)
    outputs = [
        ("ls", json_of("ls", path, "--blocks")),
        ("ls", json_of("ls", path, "--step", 0)),
        ("info", json_of("info", path)),
        ("verify", json_of("verify", path / "absent", status=1)),
    ]
    (path / "shard.0").write_bytes(b"")
    outputs.append(("verify", json_of("verify", path, status=1)))
    return {f"{command} --json {key}" for command, output in outputs for key in keys(output)}


def lines():
    yield from options()
    with tempfile.TemporaryDirectory() as folder:
        yield from sorted(json_keys(Path(folder, "run.sw")))


if __name__ == "__main__":
    print(*lines(), sep="\n")
