"""Runs snippets as someone would who follows a page: in order, in one folder.

| Fence               | What is done                                                              |
|---------------------|---------------------------------------------------------------------------|
| python              | Executed after the page's earlier ones; alone on 3 ranks if it has mpi4py |
| c                   | Compiled and run, on 3 ranks if it calls MPI_Init; see also fragment.c    |
| cpp, fortran        | The same, for a whole program                                             |
| sh                  | Each line must succeed, except those of excuses.py                        |
| console             | Each `$` line must print the lines below it, and may fail                 |
| json, xml, yaml     | Checked by `stepwell params`                                              |
| output              | What the snippet before it prints. `...` stands for any text              |
| cmake               | Each line must be in the project that scripts/check_install builds        |
| text                | Only shown: a diagram, a message or a declaration                         |

A name after the language, as in `c writer.c`, saves the snippet under it. A program that is saved
is not run here, so a later shell line must name it.
"""

import contextlib
import io
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from excuses import is_excused
from pages import ROOT, Snippet

BUILD = ROOT / "build"
ON_RANKS = "mpirun -n 3"
TIMEOUT = 120


def assert_shows(printed: str, shown: str) -> None:
    pattern = ".*?".join(map(re.escape, shown.strip().split("...")))
    assert re.fullmatch(pattern, printed.strip(), re.DOTALL), f"it printed:\n{printed}"


class Desk:
    """The current folder, made to look like a checkout that has been set up."""

    def __init__(self) -> None:
        for name in (".venv", "build", "examples", "scripts"):
            Path(name).symlink_to(ROOT / name)
        # The pages' plain mpirun has to work as root, and with more ranks than cores.
        launcher = Path(".bin/mpirun").absolute()
        launcher.parent.mkdir()
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        mpirun = shlex.quote(str(ROOT / "scripts" / "mpirun"))
        launcher.write_text(f'#!/bin/sh\nPATH={shlex.quote(path)} exec {mpirun} "$@"\n')
        launcher.chmod(0o755)
        self.environment = os.environ | {
            "PATH": f"{launcher.parent}:{path}",
            "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled"),
            "LD_LIBRARY_PATH": f"{BUILD / 'lib'}:{BUILD / 'fortran'}",
        }
        self.names: dict[str, object] = {"__name__": "__main__"}
        self.programs_not_run: set[str] = set()

    def follow(self, snippet: Snippet) -> None:
        assert snippet.language in RUNNERS, f"label the fence with one of {list(RUNNERS)}"
        if snippet.file:
            Path(snippet.file).write_text(snippet.text)
        printed = RUNNERS[snippet.language](self, snippet)
        if snippet.output is not None:
            assert_shows(printed, snippet.output)

    def bash(self, script: str, *, may_fail: bool = False) -> str:
        """Gives standard output, and with `may_fail` standard error too."""
        with subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if may_fail else subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as shell:
            try:
                printed, errors = shell.communicate(timeout=TIMEOUT)
            except BaseException:
                os.killpg(shell.pid, signal.SIGTERM)
                raise
        assert may_fail or shell.returncode == 0, f"{script}\n{printed}{errors}"
        return printed

    def python(self, snippet: Snippet) -> str:
        if snippet.file:
            self.programs_not_run.add(snippet.file)
            return ""
        if "mpi4py" in snippet.text:
            return self.bash(f"{ON_RANKS} python -W error -c {shlex.quote(snippet.text)}")
        code = compile("\n" * snippet.line + snippet.text, "the page", "exec")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def c(self, snippet: Snippet) -> str:
        Path("snippet.c").write_text(snippet.text)
        parallel = "MPI_Init" in snippet.text
        source = "snippet.c"
        if not re.search(r"^int main\(", snippet.text, re.MULTILINE):
            around = shlex.quote(str(Path(__file__).with_name("fragment.c")))
            source = f"""-I. -DSNIPPET='"snippet.c"' {around}"""
        else:
            headers = "$(pkg-config --cflags stepwell-mpi)"
            self.bash(f"c++ -std=c++20 -Wall -Werror -fsyntax-only -xc++ snippet.c {headers}")
        flags = f"$(pkg-config --cflags --libs {'stepwell-mpi' if parallel else 'stepwell'}) -lm"
        self.bash(f"cc -std=c11 -Wall -Wextra -Werror {source} -o snippet {flags}")
        return self.run_built(snippet, parallel)

    def cpp(self, snippet: Snippet) -> str:
        Path("snippet.cpp").write_text(snippet.text)
        parallel = "MPI_Init" in snippet.text
        flags = f"$(pkg-config --cflags --libs {'stepwell-mpi' if parallel else 'stepwell'})"
        self.bash(f"c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror snippet.cpp -o snippet {flags}")
        return self.run_built(snippet, parallel)

    def fortran(self, snippet: Snippet) -> str:
        Path("snippet.f90").write_text(snippet.text)
        parallel = "mpi_init" in snippet.text.lower()
        compiler = "mpifort" if parallel else "gfortran"
        flags = "$(pkg-config --cflags --libs stepwell-fortran)"
        self.bash(f"{compiler} -std=f2018 -Wall -Werror -fcheck=all snippet.f90 -o snippet {flags}")
        return self.run_built(snippet, parallel)

    def run_built(self, snippet: Snippet, parallel: bool) -> str:
        if snippet.file:
            self.programs_not_run.add(f"./{Path(snippet.file).stem}")
            return ""
        return self.bash(f"{ON_RANKS if parallel else ''} ./snippet")

    def lines_to_run(self, script: str) -> str:
        lines = [line for line in script.replace("\\\n", " ").splitlines() if not is_excused(line)]
        self.programs_not_run -= set(" ".join(lines).split())
        return "\n".join(lines)

    def sh(self, snippet: Snippet) -> str:
        return self.bash(self.lines_to_run(snippet.text))

    def console(self, snippet: Snippet) -> str:
        before, *commands = re.split(r"^\$ ", snippet.text, flags=re.MULTILINE)
        assert not before, "a console block starts with a $ line"
        for command in commands:
            line, _, shown = command.partition("\n")
            if script := self.lines_to_run(line):
                assert_shows(self.bash(script, may_fail=bool(shown.strip())), shown)
        return ""

    def parameters(self, snippet: Snippet) -> str:
        Path(".parameters").write_text(snippet.text)
        ios = re.findall(r'(?:<io name="|- IO: )(\w+)', snippet.text)
        choices = [f"--io {name}" for name in ios] or [""]
        return self.bash("\n".join(f"stepwell params .parameters {choice}" for choice in choices))

    def cmake(self, snippet: Snippet) -> str:
        project = (ROOT / "tests" / "install" / "CMakeLists.txt").read_text()
        for line in snippet.text.splitlines():
            assert line.partition(" ")[0] in project and line.split()[-1].rstrip(")") in project, (
                line
            )
        return ""


RUNNERS = {
    "python": Desk.python,
    "c": Desk.c,
    "cpp": Desk.cpp,
    "fortran": Desk.fortran,
    "sh": Desk.sh,
    "console": Desk.console,
    "json": Desk.parameters,
    "xml": Desk.parameters,
    "yaml": Desk.parameters,
    "cmake": Desk.cmake,
    "text": lambda desk, snippet: "",
}
