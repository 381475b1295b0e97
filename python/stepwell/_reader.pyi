from typing import final

from stepwell._convert import OpenArguments

@final
class Reader:
    def __init__(self, given: OpenArguments, timeout: float | None, comm: object) -> None: ...
