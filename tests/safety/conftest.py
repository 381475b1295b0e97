import pytest


@pytest.fixture(autouse=True)
def _no_outside_parameters(monkeypatch):
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.sw"
