"""An ADIOS2 job in which only the import is Stepwell's: one new variable and step for each patch.

Usage: mpirun -n 4 python write_patches.py [PATCHES [SIDE]]
"""

import sys

import numpy as np
from mpi4py import MPI

import stepwell.adios2 as adios2

comm = MPI.COMM_WORLD
patches = int(sys.argv[1]) if len(sys.argv) > 1 else 100
side = int(sys.argv[2]) if len(sys.argv) > 2 else 512

adios = adios2.ADIOS(comm)
io = adios.DeclareIO("patches")
io.SetEngine("BP4")
io.SetParameters({"NumAggregators": "4", "InitialBufferSize": "20Mb", "MaxBufferSize": "20Mb"})
engine = io.Open("clinical_patches/npArray.bp", adios2.Mode.Write)

for index in range(patches):
    name = f"{index}_slide.png"
    patch = np.random.default_rng(index).integers(256, size=(side, side, 3), dtype="u1")

    # This split is wrong when side % comm.size exceeds 1. ADIOS2 then loses rows without a word,
    # and Stepwell refuses the put. The right one is stepwell.split(side, comm.size, comm.rank).
    top = comm.rank * side // comm.size
    height = side // comm.size + (side % comm.size if comm.rank == comm.size - 1 else 0)
    rows = patch[top : (comm.rank + 1) * side // comm.size]

    engine.BeginStep()
    variable = io.InquireVariable(name)
    if not variable:
        variable = io.DefineVariable(
            name, patch, patch.shape, [top, 0, 0], [height, side, 3], adios2.ConstantDims
        )
    engine.Put(variable, rows, adios2.Mode.Sync)
    engine.EndStep()

engine.Close()
