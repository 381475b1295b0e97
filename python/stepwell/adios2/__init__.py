"""ADIOS2's Python API, of both generations, on Stepwell: `import stepwell.adios2 as adios2`.

The public submodules only import names, so they may be loaded a second time, as "adios2.stream".
"""

from stepwell.adios2 import bindings
from stepwell.adios2._adios import Adios
from stepwell.adios2._stream import FileReader, Stream
from stepwell.adios2._terms import type_adios_to_numpy
from stepwell.adios2._variable import DerivedVariable
from stepwell.adios2.bindings import (
    ADIOS,
    IO,
    Accuracy,
    Attribute,
    ConstantDims,
    DebugOFF,
    DebugON,
    DerivedVarType,
    Engine,
    File,
    JoinedDim,
    LocalValueDim,
    Mode,
    Operator,
    Query,
    ShapeID,
    StepMode,
    StepStatus,
    Variable,
    VariableDims,
    __version__,
    is_built_with_mpi,
    open,
)

# isort: split
from stepwell.adios2 import (  # noqa: F401
    adios,
    attribute,
    derived_variable,
    engine,
    file_reader,
    io,
    operator,
    stream,
    variable,
)

__all__ = [
    "ADIOS",
    "IO",
    "Accuracy",
    "Adios",
    "Attribute",
    "ConstantDims",
    "DebugOFF",
    "DebugON",
    "DerivedVarType",
    "DerivedVariable",
    "Engine",
    "File",
    "FileReader",
    "JoinedDim",
    "LocalValueDim",
    "Mode",
    "Operator",
    "Query",
    "ShapeID",
    "StepMode",
    "StepStatus",
    "Stream",
    "Variable",
    "VariableDims",
    "__version__",
    "bindings",
    "is_built_with_mpi",
    "open",
    "type_adios_to_numpy",
]
