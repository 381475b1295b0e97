"""Where ADIOS2 has `Adios`."""

from stepwell.adios2 import Adios

__all__ = ["Adios"]
