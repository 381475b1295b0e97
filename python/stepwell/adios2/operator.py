"""Where ADIOS2 has `Operator`."""

from stepwell.adios2 import Operator

__all__ = ["Operator"]
