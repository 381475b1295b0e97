"""Reads a dataset in place for VTK, PyVista and ParaView. It needs the package vtk, or ParaView.

`python -m stepwell.vtk` prints the path of the plug-in for ParaView.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stepwell.vtk._reader import Reader

__all__ = ["Reader"]


def __getattr__(name: str) -> Any:
    """Whoever only wants the plug-in's path may have no VTK outside ParaView."""
    if name != "Reader":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stepwell.vtk._reader import Reader

    return Reader
