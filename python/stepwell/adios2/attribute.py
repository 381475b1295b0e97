"""Where ADIOS2 has `Attribute`."""

from stepwell.adios2 import Attribute

__all__ = ["Attribute"]
