"""The source for VTK's pipeline."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkDataArraySelection
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet, vtkDataObject, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

import stepwell as sw
from stepwell._convert import absolute
from stepwell._meshes.grids import Grid
from stepwell._meshes.scene import Mesh
from stepwell.vtk._objects import as_vtk, fill_grid, fill_unstructured, new_object
from stepwell.vtk._timeline import Timeline


class Reader(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """A VTK source with time steps, which reads a dataset in place.

    `variables` takes names and globs; their coordinates, positions and times come too. The output
    is image data, or a rectilinear, structured or unstructured grid. If there are several meshes,
    or a grid changes its size, it is a multi-block dataset.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        variables: str | Iterable[str] | None = None,
    ) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=1, outputType="vtkDataObject")
        self._patterns = [variables] if isinstance(variables, str) else list(variables or ())
        self._path: str | None = None
        self._timeline: Timeline | None = None
        self._selection = vtkDataArraySelection()
        # A reference from the observer would keep this object, and so its files, for ever.
        changed = weakref.WeakMethod(self._selection_changed)
        self._selection.AddObserver("ModifiedEvent", lambda *_: (call := changed()) and call())
        Reader.SetFileName(self, path)

    def _selection_changed(self) -> None:
        self.Modified()

    def SetFileName(self, path: str | os.PathLike[str] | None) -> None:
        """Open a dataset. Opening the same one again takes in its new steps."""
        name = None if path is None else absolute(path)
        self._timeline = None if name is None else Timeline(name, self._patterns)
        self._path = name
        arrays = vtkDataArraySelection()
        for array in self._timeline.scene.array_names() if self._timeline else ():
            is_known = self._selection.ArrayExists(array)
            arrays.AddArray(array, not is_known or bool(self._selection.ArrayIsEnabled(array)))
        self._selection.CopySelections(arrays)
        self.Modified()

    def GetFileName(self) -> str | None:
        """Return the dataset's absolute path."""
        return self._path

    def GetArraySelection(self) -> Any:
        """Return the vtkDataArraySelection that says which arrays are read; at first all are."""
        return self._selection

    def GetOutput(self) -> Any:
        """Return the pipeline's output, which each update changes."""
        return self.GetOutputDataObject(0)

    @property
    def times(self) -> NDArray[np.float64]:
        """The values of the scalar `time`, or else the numbers of the steps."""
        return self._timeline.times if self._timeline else np.empty(0)

    def read(self, time: float | None = None) -> Any:
        """Return a new data object for a time, by default the first. Failures are raised."""
        output = self._new_output()
        self._fill(output, time, None)
        return output

    def _opened(self) -> Timeline:
        if self._timeline is None:
            raise sw.OrderError("the reader has no dataset; call SetFileName first")
        return self._timeline

    def _new_output(self) -> Any:
        timeline = self._opened()
        return (
            vtkMultiBlockDataSet() if timeline.has_blocks else new_object(timeline.scene.plans[0])
        )

    def _fill(self, output: Any, time: float | None, extent: list[int] | None) -> None:
        timeline, is_wanted = self._opened(), self._selection.ArrayIsEnabled
        position = 0 if time is None else timeline.position(time)
        scene, step = timeline.scene, int(timeline.steps[position])
        scalars = [as_vtk(field) for field in scene.scalars(step) if is_wanted(field.name)]

        def fill(target: Any, mesh: Mesh | None) -> None:
            if mesh is not None:
                mesh.fields[:] = [field for field in mesh.fields if is_wanted(field.name)]
            if isinstance(mesh, Grid):
                fill_grid(target, mesh, extent or mesh.extent)
            elif mesh is not None:
                fill_unstructured(target, mesh)
            for scalar in scalars:
                target.GetFieldData().AddArray(scalar)

        meshes = scene.meshes(step)
        if timeline.has_blocks:
            for index, (plan, mesh) in enumerate(zip(scene.plans, meshes, strict=True)):
                output.SetBlock(index, new_object(plan))
                output.GetMetaData(index).Set(vtkCompositeDataSet.NAME(), plan.name)
                fill(output.GetBlock(index), mesh)
        else:
            fill(output, meshes[0])
        output.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), timeline.times[position])

    # ---- What the pipeline calls -----------------------------------------------------------------

    def RequestDataObject(self, request: Any, inputs: Any, outputs: Any) -> int:
        """Make an output of the right class."""
        old, new = self.GetOutputData(outputs, 0), self._new_output()
        if old is None or old.GetClassName() != new.GetClassName():
            outputs.GetInformationObject(0).Set(vtkDataObject.DATA_OBJECT(), new)
        return 1

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        """Tell the times, and a grid's extent."""
        information, grid = outputs.GetInformationObject(0), self._opened().grid
        times = self.times.tolist()
        information.Set(Pipeline.TIME_STEPS(), times, len(times))
        information.Set(Pipeline.TIME_RANGE(), [times[0], times[-1]], 2)
        if grid is None:
            information.Remove(Pipeline.WHOLE_EXTENT())
            information.Remove(vtkAlgorithm.CAN_PRODUCE_SUB_EXTENT())
        else:
            information.Set(Pipeline.WHOLE_EXTENT(), grid.extent, 6)
            information.Set(vtkAlgorithm.CAN_PRODUCE_SUB_EXTENT(), 1)
            information.Set(vtkDataObject.ORIGIN(), [axis.origin for axis in grid.axes], 3)
            information.Set(vtkDataObject.SPACING(), [axis.spacing for axis in grid.axes], 3)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        """Read the time and the extent that are asked for. A failure leaves the output empty."""
        information, output = outputs.GetInformationObject(0), self.GetOutputData(outputs, 0)
        has_time = information.Has(Pipeline.UPDATE_TIME_STEP())
        time = information.Get(Pipeline.UPDATE_TIME_STEP()) if has_time else None
        extent = information.Get(Pipeline.UPDATE_EXTENT()) if self._opened().grid else None
        output.Initialize()  # The pipeline leaves an image its old scalars.
        try:
            self._fill(output, time, extent)
        except BaseException:
            output.Initialize()
            raise
        return 1
