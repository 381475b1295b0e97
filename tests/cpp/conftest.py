from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
