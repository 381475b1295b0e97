"""Every row, in the order of the report."""

from harness.rows import (
    batches,
    cloud,
    compression,
    drop_in,
    names,
    reading,
    records,
    streaming,
    writing,
)

PARTS = (writing, reading, names, batches, records, compression, streaming, drop_in, cloud)
ROWS = {row.name: row for part in PARTS for row in part.ROWS}
