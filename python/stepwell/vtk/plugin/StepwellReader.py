"""The plug-in for ParaView. It is alone in its folder, so that PV_PLUGIN_PATH may name that."""

import sys
from pathlib import Path
from typing import Any

from paraview.util.vtkAlgorithm import smdomain, smhint, smproperty, smproxy

# ParaView has a Python of its own. This goes last, so that its NumPy and its VTK stay in use.
sys.path.append(str(Path(__file__).resolve().parents[3]))

try:
    from stepwell.vtk import Reader
except ImportError as error:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    raise RuntimeError(
        f"Stepwell must be installed for Python {version}, which this ParaView has ({error})"
    ) from error

FILES = {"extensions": "sw", "file_description": "Stepwell datasets"}


@smproxy.reader(name="StepwellReader", label="Stepwell Reader", is_directory=True, **FILES)
class StepwellReader(Reader):
    @smproperty.stringvector(name="FileName")
    @smdomain.filelist()
    @smhint.xml("<UseDirectoryName/>")
    def SetFileName(self, path: Any) -> None:
        super().SetFileName(None if path in ("", "None") else path)  # ParaView's ways to say none

    @smproperty.doublevector(
        name="TimestepValues", information_only="1", si_class="vtkSITimeStepsProperty"
    )
    def GetTimestepValues(self) -> list[float]:
        return [float(time) for time in self.times]

    @smproperty.dataarrayselection(name="Arrays")
    def GetArraySelection(self) -> Any:
        return super().GetArraySelection()
