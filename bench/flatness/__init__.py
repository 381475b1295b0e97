"""The jobs and the report behind bench/flat."""
