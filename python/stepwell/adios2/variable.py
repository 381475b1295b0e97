"""Where ADIOS2 has `Variable`."""

from stepwell.adios2 import Variable

__all__ = ["Variable"]
