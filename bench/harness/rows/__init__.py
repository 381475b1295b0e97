"""Every row, in the order of the report."""

from harness.rows import batches, compression, drop_in, names, reading, records, streaming, writing

PARTS = (writing, reading, names, batches, records, compression, streaming, drop_in)
ROWS = {row.name: row for part in PARTS for row in part.ROWS}
