from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from stepwell._reader import Reader

@final
class Column:
    @property
    def places(self) -> NDArray[np.int64]: ...
    @property
    def is_uniform(self) -> bool: ...
    @property
    def type_name(self) -> str | None: ...
    def numbers(self) -> NDArray[Any]: ...
    def strings(self) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...

def gather(
    reader: Reader, prefix: str, keys: list[str] | None
) -> tuple[Column, list[dict[str, Column]]]: ...
