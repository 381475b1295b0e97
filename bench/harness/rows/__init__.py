"""Every row, in the order of the report."""

from harness.rows import compression, names, reading, streaming, writing

PARTS = (writing, reading, names, compression, streaming)
ROWS = {row.name: row for part in PARTS for row in part.ROWS}
