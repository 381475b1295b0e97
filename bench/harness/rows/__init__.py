"""Every row, in the order of the report."""

from harness.rows import compression, names, reading, writing

ROWS = {row.name: row for part in (writing, reading, names, compression) for row in part.ROWS}
