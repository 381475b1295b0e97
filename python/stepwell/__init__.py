"""Streaming, self-describing scientific I/O in flat memory. Start with `stepwell.open`."""

from stepwell import _parallel
from stepwell._array import Array, Block
from stepwell._attributes import Attributes
from stepwell._convert import reindex, split
from stepwell._convert import version as __version__
from stepwell._dataset import Dataset, Step
from stepwell._errors import (
    ArgumentError,
    BoundsError,
    CancelledError,
    ClosedError,
    CommError,
    CorruptError,
    DroppedError,
    Error,
    ExistsError,
    FullError,
    GapError,
    IndexingError,
    LockedError,
    MismatchError,
    NoAttributeError,
    NoDatasetError,
    NoStepError,
    NoVariableError,
    OrderError,
    OutOfMemoryError,
    ParameterError,
    RewoundError,
    StaleError,
    StorageError,
    TimedOutError,
    TypeMismatchError,
    UnsupportedError,
    WriterGoneError,
)
from stepwell._jpeg import JPEG
from stepwell._open import open
from stepwell._records import DatasetInfo, Held, Range, Stats
from stepwell._rows import Rows
from stepwell._samples import Samples
from stepwell._series import Series
from stepwell._writer import Variable, Writer

__all__ = [
    "JPEG",
    "ArgumentError",
    "Array",
    "Attributes",
    "Block",
    "BoundsError",
    "CancelledError",
    "ClosedError",
    "CommError",
    "CorruptError",
    "Dataset",
    "DatasetInfo",
    "DroppedError",
    "Error",
    "ExistsError",
    "FullError",
    "GapError",
    "Held",
    "IndexingError",
    "LockedError",
    "MismatchError",
    "NoAttributeError",
    "NoDatasetError",
    "NoStepError",
    "NoVariableError",
    "OrderError",
    "OutOfMemoryError",
    "ParameterError",
    "Range",
    "RewoundError",
    "Rows",
    "Samples",
    "Series",
    "StaleError",
    "Stats",
    "Step",
    "StorageError",
    "TimedOutError",
    "TypeMismatchError",
    "UnsupportedError",
    "Variable",
    "Writer",
    "WriterGoneError",
    "__version__",
    "open",
    "reindex",
    "split",
]

# Already now, since a rank may die while the others wait in their first open.
_parallel.end_job_on_exception()
