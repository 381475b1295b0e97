"""Where ADIOS2 has `Stream`."""

from stepwell.adios2 import Stream, type_adios_to_numpy

__all__ = ["Stream", "type_adios_to_numpy"]
