"""New virtual environments, on what looks like a machine without the checkout or its tools."""

import os
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PIP = (sys.executable, "-m", "pip")
TIMEOUT = 600

# With the flags and headers that scripts/setup used, the caches have every output already.
WERROR = f"-Csetup-args=-Dwerror={os.environ.get('STEPWELL_WERROR', 'false')}"
CACHED = {
    "CYTHON": str(ROOT / "scripts" / "cached_cython"),
    "CPPFLAGS": f"-isystem '{np.get_include()}'",
}


def run(*command, succeeds=True, **options):
    """Gives all that the command printed."""
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def link_all_but(words, folders, target):
    """Makes one folder stand for a search path, less the files whose names have any of `words`."""
    target.mkdir()
    files = {}
    for folder in filter(os.path.isdir, folders.split(":")):
        files = {name: Path(folder, name).absolute() for name in os.listdir(folder)} | files
    for name, file in files.items():
        if not any(word in name for word in words):
            (target / name).symlink_to(file)
    return str(target)


class CleanRoom:
    """An empty environment, for which pip takes all else from a folder of wheels."""

    def __init__(self, folder, wheels):
        self.folder = folder
        self.prefix = folder / "environment"
        self.python = self.prefix / "bin" / "python"
        venv.create(self.prefix, symlinks=True)
        outside = [it for it in os.environ["PATH"].split(":") if not it.startswith(sys.prefix)]
        unwanted = ("PYTHON", "STEPWELL_", "VIRTUAL_ENV", "PIP_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
        self.env |= {
            "PATH": ":".join(outside),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": wheels.as_uri(),
            "PIP_CACHE_DIR": str(folder / "pip-cache"),
            "PIP_COMPILE": "0",
        }

    def hide(self, programs=(), libraries=()):
        """Takes these off the machine, as far as a build can tell."""
        default = run("pkg-config", "--variable=pc_path", "pkg-config").strip()
        search = f"{self.env.pop('PKG_CONFIG_PATH', '')}:{default}"
        self.env["PKG_CONFIG_LIBDIR"] = link_all_but(libraries, search, self.folder / "pkgconfig")
        self.env["PATH"] = link_all_but(programs, self.env["PATH"], self.folder / "path")

    def run(self, *command, **options):
        return run(*command, **{"cwd": self.folder, "env": self.env, **options})

    def install(self, *arguments, **options):
        pip = (*PIP, "--python", self.python, "install", WERROR)
        return self.run(*pip, *arguments, env=self.env | CACHED, **options)

    def build_wheel(self, source, **options):
        """Uses the tools of .venv, as a packager would use the system's."""
        pip = (*PIP, "wheel", "--no-build-isolation", "--no-deps", WERROR)
        tools = {"PATH": f"{Path(sys.executable).parent}:{self.env['PATH']}"}
        return self.run(*pip, source, env=self.env | CACHED | tools, **options)

    def stepwell(self, *arguments, **options):
        return self.run(self.prefix / "bin" / "stepwell", *arguments, **options)

    def run_python(self, code, ranks=None, **options):
        mpirun = [ROOT / "scripts" / "mpirun", "--timeout", TIMEOUT // 2, "-n", ranks]
        launcher = mpirun if ranks else []
        code = "import stepwell as sw\n" + textwrap.dedent(code)
        env = self.env | {"PATH": os.environ["PATH"]} if ranks else self.env
        return self.run(*launcher, self.python, "-c", code, env=env, **options)
