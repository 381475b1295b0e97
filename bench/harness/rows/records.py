"""The row of records."""

from harness.contenders import H5PY, STEPWELL, Contender
from harness.lab import Lab, Measures
from harness.model import Figure, Row, times
from harness.rows.writing import unsynced


def one_field(lab: Lab, contender: Contender, first: bool) -> Measures:
    count = lab.size(10_000_000, 100)
    return lab.run_python(unsynced(contender), "records.one_field", 1, count=count)


ROWS = [
    Row(
        "records-field",
        "Ten million records of 64 bytes and their 8-byte field, unsynced and warm, Python",
        [
            Figure("field_time", "one field", "ms", times(4, "h5py"), less_is_better=True),
            Figure("whole_time", "all fields", "ms", less_is_better=True),
            Figure("write_time", "write", "ms", less_is_better=True),
        ],
        [STEPWELL, H5PY],
        one_field,
    )
]
