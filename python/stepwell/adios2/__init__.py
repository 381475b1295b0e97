"""ADIOS2's Python API, of both generations, on Stepwell: `import stepwell.adios2 as adios2`."""

from stepwell.adios2 import bindings
from stepwell.adios2._adios import Adios
from stepwell.adios2._stream import FileReader, Stream
from stepwell.adios2._terms import type_adios_to_numpy
from stepwell.adios2.bindings import *  # noqa: F403

__all__ = ["Adios", "FileReader", "Stream", "bindings", "type_adios_to_numpy"]
__all__ += bindings.__all__
