"""Where ADIOS2 has `DerivedVariable`."""

from stepwell.adios2 import DerivedVariable

__all__ = ["DerivedVariable"]
