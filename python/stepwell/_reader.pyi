from typing import final

from stepwell._convert import Request

@final
class Reader:
    def __init__(self, request: Request, timeout: float | None, comm: object) -> None: ...
