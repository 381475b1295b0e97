"""Where ADIOS2 has `Engine`."""

from stepwell.adios2 import Engine

__all__ = ["Engine"]
