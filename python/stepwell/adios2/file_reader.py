"""Where ADIOS2 has `FileReader`."""

from stepwell.adios2 import FileReader

__all__ = ["FileReader"]
