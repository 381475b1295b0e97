"""Runs the real command, and makes and compares datasets through the Python package."""

import contextlib
import io
import json
import os
import pty
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import stepwell as sw
from stepwell import _commands

BUILT = Path(__file__).resolve().parents[2] / "build" / "tools" / "stepwell"
COMMAND = os.environ.get("STEPWELL_COMMAND") or (
    str(BUILT) if BUILT.exists() else shutil.which("stepwell")
)
FORWARDER = str(Path(__file__).with_name("forward_request"))
TIMEOUT = 120
NUMBER_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
AWKWARD_TEXT = [
    "θερμοκρασία",
    "温度",
    "two words",
    "../a/b",
    "line\nbreak",
    "\x1b]0;title\x07\x1b[2J",
    "\x9b31m\u202egnp.exe",
    'quote"back\\slash,comma',
    "=1+1",
    " @SUM(A1)",
    "'plain",
    "[star]*",
]


def run(*arguments, status=0, launcher=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    line = [*launcher, COMMAND, *map(str, arguments)]
    done = subprocess.run(line, timeout=TIMEOUT, check=False, **options)
    assert done.returncode in ((0, 1) if status is None else (status,)), done.stderr
    return done


def text_of(*arguments, **options):
    return run(*arguments, **options).stdout.decode()


def complaint(*arguments, status=1, **options):
    return run(*arguments, status=status, **options).stderr.decode()


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def json_of(*arguments, **options):
    return strict_json(text_of(*arguments, "--json", **options))


def npy_of(*arguments):
    return np.load(io.BytesIO(run("dump", *arguments, "--format", "npy").stdout))


@contextlib.contextmanager
def started(*arguments, launcher=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen([*launcher, COMMAND, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run_here(*arguments):
    """Runs the real command, but its Python part in this process, which spares starting Python.

    Gives the exit status. A refusal is raised, whichever side it comes from.
    """
    ours, theirs = socket.socketpair()
    environment = {**os.environ, "STEPWELL_PYTHON": FORWARDER}
    with ours, started(*arguments, stdin=theirs, env=environment) as process:
        theirs.close()
        ours.settimeout(TIMEOUT)
        request = b""
        while not request.endswith(b"\0\0") and (more := ours.recv(1 << 16)):
            request += more
        status = 1
        try:
            if request:
                status = _commands.run(*os.fsdecode(request[:-2]).split("\0"))
        finally:
            if request:
                ours.sendall(b"%d\n" % status)
            message = process.communicate(timeout=TIMEOUT)[1].decode()
    if message:
        raise (_commands.UsageError if process.returncode == 2 else _commands.CommandError)(message)
    return process.returncode


def on_terminal(*arguments, status=0, launcher=()):
    """All that the command shows on a terminal."""
    ours, theirs = pty.openpty()
    shown = b""
    environment = {**os.environ, "TERM": "xterm"}
    options = {"stdout": theirs, "stderr": theirs, "env": environment, "launcher": launcher}
    with started(*arguments, **options) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # EIO is a terminal's end of file
            while more := os.read(ours, 1 << 16):
                shown += more
        os.close(ours)
        assert process.wait(TIMEOUT) == status, shown
    return shown.decode()


def peak_mib(*arguments):
    """Started from a small process, because a child inherits its parent's peak."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-S", "-c", script, COMMAND, *map(str, arguments)]
    return int(subprocess.check_output(line, timeout=TIMEOUT)) / 1024


def files_in(folder):
    paths = sorted(Path(folder).rglob("*"))
    return {str(path): path.read_bytes() if path.is_file() else None for path in paths}


def save(path="run.sw", /, **variables):
    with sw.open(path, "w") as out, out.step():
        for name, value in variables.items():
            out.write(name, value)


def random_bits(generator, dtype, shape):
    if dtype == "?":
        return generator.integers(2, size=shape).astype(bool)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(generator.bytes(size), dtype).reshape(shape)


def write_everything(path):
    generator = np.random.default_rng(2)
    with sw.open(path, "w") as out:
        out.attrs["title"] = "everything"
        kept = out.define("kept", "f4", shape=(4,), attrs={"units": "K", "old": np.int8(1)})
        with out.step():
            for dtype in NUMBER_TYPES:
                attrs = {"sample": random_bits(generator, dtype, (2, 2))}
                out.write(f"array {dtype}", random_bits(generator, dtype, (3, 5)), attrs=attrs)
                out.write(f"scalar {dtype}", random_bits(generator, dtype, ()))
            for text in AWKWARD_TEXT:
                out.write(text, text, attrs={text: text})
            out.write("strings", np.array(["", "a", "x" * 100_000], dtype=object))
            out.write("bytes", b"\x00\xff\x00")
            out.write("empty", np.zeros((0, 3)))
            out.write("gap", np.arange(4), shape=(10,), start=(3,))
            out.write("filled", np.arange(4.0), shape=(10,), start=(3,), fill=-1.0)
            for start in (4, 0, 2):
                out.write("overlap", np.full(4, start), shape=(8,), start=(start,))
            for length in (3, 0, 5):
                out.write("local", generator.normal(size=(length, 2)), local=True)
            out.put(kept, np.arange(4, dtype="f4"))
        with out.step():
            pass
        out.attrs["title"] = "changed"
        out.attrs["passing"] = np.arange(3)
        kept.attrs["units"] = "C"
        del kept.attrs["old"]
        with out.step():
            out.put(kept, np.arange(7, dtype="f4"), shape=(7,))
            out.write("filled", np.arange(4.0), shape=(10,), start=(0,), fill=-2.0)
        del out.attrs["passing"]
        out.undefine(kept)
        with out.step():
            out.write("kept", np.arange(7, dtype="f4"))
            out.write("gap", "now a string")
        out.attrs["after the last step"] = True


def exact(value):
    """Equal only for the same type, shape and bits."""
    array = np.asarray(value)
    if array.dtype.names and array.dtype.hasobject:
        return [exact(array[field]) for field in array.dtype.names]
    content = array.tolist() if array.dtype.kind in "OT" else array.tobytes()
    return str(array.dtype), array.shape, content


def exact_attributes(owner):
    return {name: exact(value) for name, value in owner.attrs.items()}


def exact_array(array):
    if array.local:
        values = [exact(block[...]) for block in array.blocks]
    elif array.covered or array.fill is not None:
        values = exact(array[...])
    else:
        values = [exact(array.read(fill=fill)) for fill in (0, 1)]
    return values, array.covered if not array.local else None, array.fill, exact_attributes(array)


def contents(path):
    """All that a reader can learn, step by step, and then the last attributes."""
    with sw.open(path) as dataset:
        steps = [
            (exact_attributes(step), {name: exact_array(step[name]) for name in step})
            for step in dataset.steps
        ]
        return steps, exact_attributes(dataset)


def by_name(path):
    """What each name shows: its values through the steps, and its newest attributes."""
    with sw.open(path) as dataset:
        return {
            name: (
                [exact_array(dataset[name].at(step))[:3] for step in dataset[name].steps],
                exact_attributes(dataset[name]),
            )
            for name in dataset
        }


def write_corrected(path, rng, steps=30):
    """Writes, removes and relabels at random. Gives the last attributes of each (name, step)."""
    labels, shown = {}, {}
    with sw.open(path, "w", sync="none") as out:
        for step in range(steps):
            with out.step():
                for name in rng.sample("abcdefgh", rng.randrange(4)):
                    value = rng.randrange(1000)
                    for call in rng.choice(["w", "w", "r", "s", "s", "rw", "wr", "ws", "rws"]):
                        if call == "w":
                            out.write(name, value, attrs={"label": value})
                            shown[name] = labels[name, step] = {"label": value}
                        elif call == "r":
                            out.remove(name, missing_ok=True)
                            shown.pop(name, None)
                        else:
                            change = {rng.choice(["label", "more"]): -value}
                            out.set_attrs(name, change, missing_ok=True)
                            shown.get(name, {}).update(change)
    return labels
