from typing import Any

from numpy.typing import NDArray

from stepwell._array import Array

def read_boxes(
    arrays: list[Array],
    block: int | None,
    fill: Any,
    owners: NDArray[Any],
    table: NDArray[Any],
    target: NDArray[Any],
    offsets: NDArray[Any],
) -> None: ...
