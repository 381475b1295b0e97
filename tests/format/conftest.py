import shutil

import pytest

pytest.register_assert_rewrite("compare")

from golden_stories import GOLDEN  # noqa: E402


@pytest.fixture(autouse=True)
def _no_outside_parameters(monkeypatch):
    monkeypatch.delenv("STEPWELL_CONFIG", raising=False)


@pytest.fixture
def copy_of(tmp_path):
    """Copies a golden dataset to where it may be changed."""

    def copy(name):
        how = shutil.copytree if (GOLDEN / name).is_dir() else shutil.copy
        return how(GOLDEN / name, tmp_path / name)

    return copy
