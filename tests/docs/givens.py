"""What a page takes for granted: the files and Python names that it uses but does not make."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from desk import Desk
from pages import ROOT
from PIL import Image

import stepwell as sw


def simulate(path: str, **params: object) -> None:
    with sw.open(path, "w", **params) as out:
        out.attrs["title"] = "heat"
        field = out.define("T", "f8", shape=(64, 48), attrs={"units": "K"})
        for i in range(100):
            with out.step():
                out.put(field, np.linspace(0, 373.15, 64 * 48).reshape(64, 48))
                for _ in range(4 if i % 10 == 0 else 0):
                    out.write("particles", np.array([[-1.5, 0, 1.5]], "f4"), local=True)


def photograph() -> None:
    Path("slides").mkdir()
    Image.linear_gradient("L").resize((40, 600)).convert("RGB").save("slides/a.png")


def link(*files: str) -> None:
    for file in files:
        Path(Path(file).name).symlink_to(ROOT / file)


def adios2(desk: Desk) -> None:
    desk.names.update(side=512, comm=SimpleNamespace(size=3, rank=1), patch=np.zeros((512, 512, 3)))


def old_bp() -> None:
    import adios2

    with adios2.Stream("old.bp", "w") as out:
        out.write("T", np.arange(4.0), [4], [0], [4])


def command(desk: Desk) -> None:
    photograph()
    simulate("run.sw")
    simulate("damaged.sw")
    shard = Path("damaged.sw/shard.0")
    stored = bytearray(shard.read_bytes())
    stored[len(stored) * 415 // 1000] ^= 1
    shard.write_bytes(stored)
    old_bp()


def engines(desk: Desk) -> None:
    simulate("run.h5", engine="hdf5")
    old_bp()
    link("examples/engine/logbook.c", "build/examples/heat/heat")


def parameters(desk: Desk) -> None:
    desk.names.update(sw=sw)
    link("build/examples/heat/heat")


def scaling(desk: Desk) -> None:
    Path("corpus").mkdir()
    Path("corpus/a.jsonl").write_text('{"text": "one"}\n{"text": "two"}\n')


GIVENS = {
    "docs/adios2.md": adios2,
    "docs/command.md": command,
    "docs/engines.md": engines,
    "docs/parameters.md": parameters,
    "docs/scaling.md": scaling,
}
