from typing import Any, SupportsIndex, final

from stepwell._open import Path

version: str

@final
class Request:
    def __init__(
        self, path: Path, config: Path | None, params: dict[str, Any], io: str | None = None
    ) -> None: ...
    @property
    def path(self) -> str: ...
    def anchored(self) -> tuple[str, str | None, dict[str, Any], str | None]: ...

def split(length: SupportsIndex, parts: SupportsIndex, index: SupportsIndex) -> tuple[int, int]: ...
def reindex(path: Path) -> None: ...
