"""Who takes part, and with which settings."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

# A "reference" is shown, but is not a rival: Stepwell at another size or setting, for one.
Role = Literal["ours", "peer", "bare", "reference"]


@dataclass(frozen=True)
class Contender:
    label: str
    role: Role
    library: str
    settings: dict[str, Any] = field(default_factory=dict)
    limit: int | None = None
    swapped: bool = False  # ADIOS2's program runs under `stepwell exec`

    @property
    def is_foreign(self) -> bool:
        return self.library not in ("stepwell", "bare")

    def using(self, **settings: Any) -> "Contender":
        """The same contender, on the same dataset."""
        return replace(self, settings=self.settings | settings)

    def but(self, note: str, **settings: Any) -> "Contender":
        return replace(self.using(**settings), label=f"{self.label}, {note}")

    def up_to(self, limit: int, things: str = "names") -> "Contender":
        """For one that would take too long, or too much memory, at a row's size."""
        return replace(self, label=f"{self.label} ({limit:,} {things})", limit=limit)

    def as_reference(self) -> "Contender":
        return replace(self, role="reference")


def bare(*ways: str) -> Contender:
    return Contender(f"bare {', '.join(ways)}", "bare", "bare", dict.fromkeys(ways))


def tuned(adios2: Contender, ranks: int) -> Contender:
    """A file for each rank, and no profiling."""
    settings = {"NumAggregators": ranks, "Profile": "Off"}
    if adios2.settings["engine"] == "BP5":
        settings["AggregationType"] = "EveryoneWrites"
    return adios2.but("tuned", **settings)


STEPWELL = Contender("Stepwell", "ours", "stepwell")
BP4 = Contender("BP4", "peer", "adios2", {"engine": "BP4"})
BP5 = Contender("BP5", "peer", "adios2", {"engine": "BP5"})
DROP_IN = replace(BP5, label="Stepwell, by exec", role="ours", swapped=True)
HDF5 = Contender("HDF5", "peer", "hdf5")
H5PY = Contender("h5py", "peer", "h5py")
ZARR = Contender("zarr", "peer", "zarr")

HDF5_TUNED = HDF5.but("tuned", tuned=None)
H5PY_TUNED = H5PY.but("tuned", file={"libver": "latest", "rdcc_nbytes": 0})
H5PY_LOW_LEVEL = replace(H5PY_TUNED.using(low_level=True), label="HDF5 by h5py's low-level calls")

# BP5's time and memory grow with the square of the number of unique names.
BP5_NAMES = 500
# BP4's time to read step by step grows with the square of the number of steps.
BP4_STEPS = 1_000
