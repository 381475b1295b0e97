"""Every row, in the order of the report."""

from harness.rows import batches, compression, names, reading, streaming, writing

PARTS = (writing, reading, names, batches, compression, streaming)
ROWS = {row.name: row for part in PARTS for row in part.ROWS}
