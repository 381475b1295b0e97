"""A JPEG file as a value to write."""

from __future__ import annotations

from stepwell._convert import jpeg_shape
from stepwell._errors import TypeMismatchError, quote


class JPEG:
    """The bytes of a JPEG file, which `write` and `put` store untouched. Readers get its pixels.

    Raises ArgumentError unless `data` starts as a JPEG file of 8-bit grey or colour does. The write
    finds any later damage.
    """

    __slots__ = ("_data", "_shape")

    def __init__(self, data: bytes | bytearray | memoryview) -> None:
        try:
            self._data = data if type(data) is bytes else bytes(memoryview(data))
        except TypeError:
            raise TypeMismatchError(f"JPEG takes a file's bytes, not {quote(data)}") from None
        self._shape = jpeg_shape(self._data)

    @property
    def data(self) -> bytes:
        """The file's bytes."""
        return self._data

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its pixels: (height, width, 3), or (height, width) for grey."""
        return self._shape

    def __repr__(self) -> str:
        return f"<stepwell.JPEG of {len(self.data)} bytes: uint8 {self.shape}>"
