"""Where ADIOS2 has `IO`."""

from stepwell.adios2 import IO

__all__ = ["IO"]
