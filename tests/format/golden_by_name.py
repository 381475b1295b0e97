"""The golden datasets whose reads by name differ from their steps, and what those reads give."""

import numpy as np

import stepwell as sw

LONG = "n" * 4050


def corrected(path):
    with sw.open(path, "w") as out:
        with out.step():
            for number, name in enumerate(["kept", "relabelled", "removed", "renewed", LONG]):
                out.write(name, number, attrs={"label": 0, "own": 1})
        with out.step():
            out.set_attrs("relabelled", {"label": 1, "note": "first"})
            out.set_attrs(LONG, {"label": 3})
            out.remove("removed")
            out.remove("elsewhere", missing_ok=True)
        with out.step():
            out.set_attrs("relabelled", {"label": 2})
            out.remove("renewed")
            out.write("renewed", 9)
            out.write("stillborn", 9)
            out.remove("stillborn")


def outlived(path):
    with sw.open(path, "w", retain_steps=1, max_shard_size="4KiB") as out:
        mesh = out.define("mesh", "i8")
        with out.step():
            out.put(mesh, 5)
            out.write("marked", 6, attrs={"stepwell.keep": True})
            out.write("lost", 7)
        for number in range(1, 6):
            with out.step():
                out.write("state", number)
                out.write("filler", np.zeros(3000, "u1"))
                out.remove("filler")
                if number == 2:
                    out.set_attrs("mesh", {"label": 1})


CORRECTED = {
    "kept": (0, {"label": 0, "own": 1}),
    LONG: (4, {"label": 3, "own": 1}),
    "relabelled": (1, {"label": 2, "note": "first", "own": 1}),
    "renewed": (9, {}),
}
OUTLIVED = {"marked": (6, {"stepwell.keep": True}), "mesh": (5, {"label": 1}), "state": (5, {})}

# For each: how it is written, and each name's value and attributes.
BY_NAME = {
    "corrected.sw": (corrected, CORRECTED),
    "corrected.h5": (corrected, CORRECTED),
    "outlived.sw": (outlived, OUTLIVED),
}
