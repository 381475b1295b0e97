"""Runs the benchmarks and reports on them. It needs only Python's standard library."""
