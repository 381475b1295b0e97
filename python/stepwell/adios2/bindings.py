"""ADIOS2's CamelCase API, where version 2.10 and later have it."""

from importlib.util import find_spec as _find_spec

from stepwell.adios2._adios import ADIOS
from stepwell.adios2._attribute import Attribute
from stepwell.adios2._engine import Engine
from stepwell.adios2._file import File, open
from stepwell.adios2._io import IO
from stepwell.adios2._operator import Operator
from stepwell.adios2._terms import (
    Accuracy,
    ConstantDims,
    DerivedVarType,
    JoinedDim,
    L2_norm,
    Linf_norm,
    LocalValueDim,
    Mode,
    ShapeID,
    StepMode,
    StepStatus,
    VariableDims,
)
from stepwell.adios2._terms import unsupported as _unsupported
from stepwell.adios2._variable import DerivedVariable as VariableDerived
from stepwell.adios2._variable import Variable

__version__ = "2.12.1"  # of the ADIOS2 that is followed, since scripts choose their calls by it
is_built_with_mpi = _find_spec("stepwell._mpi") is not None

DebugON, DebugOFF = True, False
Query = _unsupported("queries; see find in stepwell.Array and stepwell.Series")

# The members of the enums are also names of their own. Append and Read are those of StepMode.
Write, ReadRandomAccess = Mode.Write, Mode.ReadRandomAccess
Sync, Deferred = Mode.Sync, Mode.Deferred
Append, Update, Read = StepMode
Unknown, GlobalValue, GlobalArray, _, LocalValue, LocalArray = ShapeID
OK, NotReady, EndOfStream, OtherError = StepStatus
StatsOnly, ExpressionString, StoreData = DerivedVarType

__all__ = [
    "ADIOS",
    "IO",
    "OK",
    "Accuracy",
    "Append",
    "Attribute",
    "ConstantDims",
    "DebugOFF",
    "DebugON",
    "Deferred",
    "DerivedVarType",
    "EndOfStream",
    "Engine",
    "ExpressionString",
    "File",
    "GlobalArray",
    "GlobalValue",
    "JoinedDim",
    "L2_norm",
    "Linf_norm",
    "LocalArray",
    "LocalValue",
    "LocalValueDim",
    "Mode",
    "NotReady",
    "Operator",
    "OtherError",
    "Query",
    "Read",
    "ReadRandomAccess",
    "ShapeID",
    "StatsOnly",
    "StepMode",
    "StepStatus",
    "StoreData",
    "Sync",
    "Unknown",
    "Update",
    "Variable",
    "VariableDerived",
    "VariableDims",
    "Write",
    "__version__",
    "is_built_with_mpi",
    "open",
]
