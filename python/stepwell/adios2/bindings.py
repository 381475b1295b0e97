"""ADIOS2's CamelCase API, where version 2.10 and later have it."""

from importlib.util import find_spec as _find_spec

from stepwell.adios2._adios import ADIOS
from stepwell.adios2._attribute import Attribute
from stepwell.adios2._engine import Engine
from stepwell.adios2._file import File, open
from stepwell.adios2._io import IO
from stepwell.adios2._operator import Operator
from stepwell.adios2._terms import (
    ConstantDims,
    DerivedVarType,
    JoinedDim,
    LocalValueDim,
    Mode,
    ShapeID,
    StepMode,
    StepStatus,
    VariableDims,
)
from stepwell.adios2._terms import unsupported as _unsupported
from stepwell.adios2._variable import Variable

__version__ = "2.12.1"  # of the ADIOS2 that is followed, since scripts choose their calls by it
is_built_with_mpi = _find_spec("stepwell._mpi") is not None

DebugON, DebugOFF = True, False
Accuracy = _unsupported("reading at a chosen accuracy")
Query = _unsupported("queries; see find in stepwell.Array and stepwell.Series")

__all__ = [
    "ADIOS",
    "IO",
    "Accuracy",
    "Attribute",
    "ConstantDims",
    "DebugOFF",
    "DebugON",
    "DerivedVarType",
    "Engine",
    "File",
    "JoinedDim",
    "LocalValueDim",
    "Mode",
    "Operator",
    "Query",
    "ShapeID",
    "StepMode",
    "StepStatus",
    "Variable",
    "VariableDims",
    "__version__",
    "is_built_with_mpi",
    "open",
]
