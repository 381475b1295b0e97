"""Conversion to and from ADIOS2's BP files, through the `adios2` package."""
