"""`stepwell exec`: what it swaps, what it stops, and what it leaves as it was."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import stepwell as sw
from sides import BUILD, ROOT, Side, run

COMMAND = BUILD / "tools" / "stepwell"
# It writes each rank's number to out.bp, and prints the files that it has loaded.
WRITER = r"""
#include <adios2_c.h>
#include <stdio.h>
int main(void) {
    int rank = 0, size = 1;
#if ADIOS2_USE_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    adios2_adios *adios = adios2_init_mpi(MPI_COMM_WORLD);
#else
    adios2_adios *adios = adios2_init_serial();
#endif
    adios2_io *io = adios2_declare_io(adios, "io");
    size_t shape = size, start = rank, count = 1;
    adios2_variable *ranks = adios2_define_variable(io, "ranks", adios2_type_int32_t, 1, &shape,
                                                    &start, &count, adios2_constant_dims_true);
    adios2_engine *out = adios2_open(io, "out.bp", adios2_mode_write);
    int failed = adios2_put(out, ranks, &rank, adios2_mode_sync) || adios2_close(out);
    adios2_finalize(adios);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; rank == 0 && (c = getc(maps)) != EOF;)
        putchar(c);
#if ADIOS2_USE_MPI
    MPI_Finalize();
#endif
    return failed;
}
"""
ENGINE = "namespace adios2::core { struct Engine { virtual ~Engine(); }; Engine::~Engine() {} }\n"


def swap(*command: object, status: int | None = 0, **env: object) -> str:
    done = run(COMMAND, "exec", "--", *command, status=status, env=env)
    return done.stdout + done.stderr


def build(name: str, text: str, *flags: object, suffix: str = ".c") -> Path:
    """A program, or a library if its name says so, which finds its libraries in this folder."""
    source = Path("source" + suffix)
    source.write_text(text)
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{name}"] if ".so" in name else []
    compiler = "gcc" if suffix == ".c" else "g++"
    run(compiler, "-o", name, source, *shared, "-Wl,--no-as-needed,-rpath,$ORIGIN", *flags)
    return Path(name).resolve()


def linked_with(*libraries: object) -> Path:
    return build("program", "int main(void) { return 0; }", *libraries)


def load(*libraries: object) -> list[object]:
    code = "import ctypes, sys; [*map(ctypes.CDLL, sys.argv[1:])]"
    return [sys.executable, "-c", code + "; print(open('/proc/self/maps').read())", *libraries]


def folders_of(maps: str, library: str) -> set[Path]:
    return {Path(word).parent for word in maps.split() if Path(word).name.startswith(library)}


def stored_ranks() -> list[int]:
    assert not Path("out.bp/md.idx").exists()
    with sw.open("out.bp") as dataset:
        return list(dataset.read("ranks"))


@pytest.fixture(scope="module")
def writers(real: Side, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    source = tmp_path_factory.mktemp("writers") / "writer.c"
    source.write_text(WRITER)
    return {
        kind: real.compile(source, output=source.with_name(kind), mpi=kind == "mpi")
        for kind in ("serial", "mpi")
    }


@pytest.mark.parametrize("origin", ["build", "install", "pip"])
def test_each_command_swaps_and_keeps_the_programs_own_libraries(origin, prefix, real, writers):
    folders = {"build": COMMAND.parent, "install": prefix / "bin", "pip": Path(sys.prefix, "bin")}
    maps = run(folders[origin] / "stepwell", "exec", "--", writers["serial"]).stdout
    assert stored_ranks() == [0]
    assert not folders_of(maps, "libadios2_core")
    for library in ("libstdc++", "libzstd", "libsqlite3"):
        assert folders_of(maps, library) == {real.root / "lib"}


@pytest.mark.parametrize("exec_first", [False, True])
def test_mpirun_comes_before_or_after(exec_first, real, swapped, writers):
    if exec_first:
        path = f"{real.mpi_bin}:{os.environ['PATH']}"
        maps = swap(ROOT / "scripts/mpirun", "-n", 2, writers["mpi"], PATH=path)
    else:
        maps = swapped.run(writers["mpi"], ranks=2).stdout
    assert stored_ranks() == [0, 1]
    assert folders_of(maps, "libmpi.so") == {real.root / "lib"}


def test_ranks_on_other_hosts_are_swapped_too(writers):
    """As with ssh, a login there starts without the variable."""
    hosts = [ROOT / "scripts/mpirun_hosts", "1,1"]
    if subprocess.run([*hosts, "--version"], capture_output=True, timeout=60).returncode == 77:
        pytest.skip("this machine cannot make hosts")
    login = Path("login").resolve()
    login.write_text('#!/bin/sh\nunset LD_AUDIT\nexec /run/login --login "$@"\n')
    login.chmod(0o755)
    swap(*hosts, "--mca", "plm_rsh_agent", login, "-H", "host2", "-n", 1, writers["serial"])
    assert stored_ranks() == [0]


@pytest.mark.parametrize("name", ["libadios2_c.so", "libadios2_cxx.so.2.12"])
def test_a_library_that_is_opened_by_path_is_swapped_or_stopped(name, real):
    if name.endswith(".so"):
        assert "usual names" in swap(*load(real.root / "lib" / name), status=127)
    else:
        maps = swap(*load(real.root / "lib" / name))
        assert folders_of(maps, "libadios2_") == {BUILD / "compat/adios2/cxx"}


def test_a_program_without_adios2_gets_no_other_library():
    maps = swap("cat", "/proc/self/maps")
    assert not any(folders_of(maps, name) for name in ("libstepwell", "libstdc++", "libadios2"))


@pytest.mark.parametrize(
    "name", ["libadios2_c.so.2.11", "libadios2_cxx11_mpi.so.2.10", "libadios2_cxx-5f3a.so.2.12"]
)
def test_another_version_is_stopped(name):
    message = swap(linked_with(build(name, "int x;")), status=127)
    assert f"needs {name}" in message and "ADIOS2_ROOT" in message


def test_a_fortran_binding_and_a_tool_of_adios2_are_stopped(real):
    assert "Fortran" in swap(*load(real.root / "lib/libadios2_fortran.so.2.12"), status=127)
    assert "libadios2_core" in swap(real.root / "bin/bpls", "--version", status=127)


def test_another_kind_of_mpi_is_stopped(real):
    ours, other = f"{real.root}/lib/libadios2_c_mpi.so.2.12", build("libmpi.so.12", "int x;")
    for order in ((ours, other), (other, ours)):
        message = swap(*load(*order), status=127)
        assert "libmpi.so.12" in message and "libmpi.so.40" in message


def test_adios2_that_is_built_in_is_stopped():
    library = build("libbundle.so", ENGINE, "-s", "-fvisibility=hidden", suffix=".cpp")
    assert "libbundle.so has ADIOS2 built in" in swap(*load(library), status=127)
    program = build("static", ENGINE + "int main() {}", "-s", "-static", suffix=".cpp")
    assert "built in" in swap(program.name, status=1, PATH=f"/absent:{program.parent}")
    program = build("dynamic", ENGINE + "int main() {}", "-s", suffix=".cpp")
    assert "built in" in swap("env", program, status=127)


def test_python_imports_ours_or_is_told_what_to_install(real):
    code = "from adios2.bindings import Mode; import adios2; assert adios2.Mode is Mode"
    assert swap(sys.executable, "-c", code + "; print(adios2.__name__)") == "stepwell.adios2\n"
    python = real.root / "bin/python"
    assert "-m pip install" in swap(python, "-c", "import adios2", status=1)
    assert "import stepwell.adios2" in swap(python, "-Ic", "import adios2", status=127)


def test_a_library_with_large_thread_local_variables_loads():
    text = '__thread __attribute__((tls_model("initial-exec"))) char x[9000]; int f() {return *x;}'
    assert swap(linked_with(build("libthreads.so", text))) == ""


@pytest.mark.parametrize("command", [COMMAND, Path(sys.prefix, "bin/stepwell")])
def test_arguments_status_and_signals_pass_through(command):
    script = 'printf "%s|" "$@"; exit 9'
    done = run(command, "exec", "sh", "-c", script, "sh", "--help", "--", "a b", "", status=9)
    assert done.stdout == "--help|--|a b||"
    for number in (signal.SIGPIPE, signal.SIGINT, signal.SIGXFSZ):
        run(command, "exec", "sh", "-c", f"ulimit -c 0; kill -{int(number)} $$", status=-number)


def test_the_users_variables_are_kept_and_a_second_exec_adds_nothing():
    limit = "OPENPMD_BP5_GROUPENCODING_MAX_STEPS"
    assert swap("printenv", limit) == "0\n"
    assert swap("printenv", limit, **{limit: 7}) == "7\n"
    assert swap("printenv", "PYTHONPATH", PYTHONPATH="/mine").endswith("/exec:/mine\n")
    assert swap(COMMAND, "exec", "env") == swap("env")


def test_what_is_missing_is_named(prefix, real):
    assert "absent" in swap("./absent", status=1)
    copy = shutil.copytree(prefix, "copy", symlinks=True)
    command = [Path(copy, "bin/stepwell"), "exec"]
    next(Path(copy).glob("**/libadios2_c_mpi.so.2.12.1")).unlink()
    library = real.root / "lib/libadios2_c_mpi.so.2.12"
    assert "program's MPI" in run(*command, *load(library), status=127).stderr
    next(Path(copy).glob("**/stepwell-auditor.so")).unlink()
    assert "C++ compiler" in run(*command, "true", status=1).stderr
