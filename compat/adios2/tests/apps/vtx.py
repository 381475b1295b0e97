"""Writes known functions on the unit square with DOLFINx's VTXWriter."""

import numpy as np
from dolfinx import fem, io, mesh
from mpi4py import MPI

square = mesh.create_unit_square(MPI.COMM_WORLD, 6, 4)
for degree, policy in ((1, io.VTXMeshPolicy.update), (2, io.VTXMeshPolicy.reuse)):
    heat = fem.Function(fem.functionspace(square, ("Lagrange", degree)), name="heat")
    flow = fem.Function(fem.functionspace(square, ("Lagrange", degree, (2,))), name="flow")
    path = f"degree{degree}.bp"
    with io.VTXWriter(square.comm, path, [heat, flow], mesh_policy=policy) as writer:
        for time in (0.0, 0.5, 1.0):
            heat.interpolate(lambda x, time=time: x[0] + 2 * x[1] + time)
            flow.interpolate(lambda x, time=time: np.stack([-x[1], time * x[0]]))
            writer.write(time)

cells = fem.Function(fem.functionspace(square, ("DG", 0)), name="middle")
cells.interpolate(lambda x: x[0])
with io.VTXWriter(square.comm, "cells.bp", [cells]) as writer:
    writer.write(0.0)
with io.VTXWriter(square.comm, "mesh.bp", square) as writer:
    writer.write(0.0)
