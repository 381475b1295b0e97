import os
import shutil
import subprocess
import sys
from importlib import metadata

import pytest

pytest.register_assert_rewrite("clean_room")

from clean_room import PIP, ROOT, CleanRoom, run  # noqa: E402


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """The releases that .venv has of what the package needs. Only the first run downloads them."""
    folder = ROOT / ".cache" / "wheels"
    folder.mkdir(parents=True, exist_ok=True)
    pins = tmp_path_factory.mktemp("pins") / "pins.txt"
    pins.write_text("".join(f"{it.name}=={it.version}\n" for it in metadata.distributions()))
    needs = run(sys.executable, ROOT / "scripts" / "requirements.py", "mpi").splitlines()
    download = [*PIP, "download", "--dest", folder, "--constraint", pins, *needs]
    if subprocess.run([*download, "--no-index", "-f", folder], capture_output=True).returncode:
        shutil.rmtree(folder)
        run(*download)
    return folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository whose one commit is the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in ("init", "add --all", "commit --message sources"):
        run(*git, *command.split(), cwd=folder, env=env)
    return folder


@pytest.fixture(scope="session")
def sdist(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-c", f"import mesonpy; mesonpy.build_sdist('{folder}')", cwd=repository)
    (archive,) = folder.iterdir()
    return archive


@pytest.fixture
def room(tmp_path, wheels):
    room = CleanRoom(tmp_path, wheels)
    yield room
    shutil.rmtree(room.prefix)
