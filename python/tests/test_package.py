"""The installed package: its names, its stubs, what it loads, its command and its manual."""

import ast
import importlib
import importlib.metadata
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
from public_names import public, public_names
from support import TIMEOUT, manual_snippets, run

import stepwell as sw

HERE = Path(__file__).parent


def prose(item):
    """The docstring, without the signature that Cython adds, or a named tuple's placeholder."""
    return re.sub(r"\A(Alias for field.*|[\w.]+(\(.*|: .*))", "", item.__doc__ or "").strip()


def test_the_public_names_and_arguments_are_the_committed_ones():
    assert list(public_names()) == (HERE / "public_names.txt").read_text().splitlines()
    assert public(vars(sw).keys() - {"adios2"}) == public(sw.__all__)  # there once imported
    assert sw.__version__ == importlib.metadata.version("stepwell")


@pytest.mark.parametrize("name", ["_array", "_dataset", "_series", "_writer"])
def test_the_stubs_declare_the_members_that_exist(name):
    module = importlib.import_module(f"stepwell.{name}")
    stub = ast.parse((Path(sw.__file__).parent / f"{name}.pyi").read_text())
    for declared in (node for node in stub.body if isinstance(node, ast.ClassDef)):
        inherited = ["get", "items", "keys", "values"] if declared.bases else []
        members = [member.name for member in declared.body] + inherited
        assert public(members) == public(vars(getattr(module, declared.name)))


def test_everything_public_has_a_docstring():
    for name in public(sw.__all__):
        item = getattr(sw, name)
        assert prose(item), name
        for member in public(vars(item)) if isinstance(item, type) else []:
            # A plain field is described by its class.
            described = prose(vars(item)[member]) or f"`{member}`" in prose(item)
            assert described or issubclass(item, (Exception, sw.Range)), f"{name}.{member}"


def test_serial_use_loads_neither_mpi_nor_hdf5(path):
    code = """
        with sw.open(path, "w") as out, out.step():
            out.write("x", 1)
        sw.open(path).read("x")
        assert sys.excepthook is sys.__excepthook__
        print(open("/proc/self/maps").read())
    """
    loaded = run(code, path).stdout
    assert "libstepwell" in loaded
    assert not re.search(r"libmpi|libhdf5|libstepwell-mpi|mpi4py", loaded)


def test_the_command_is_installed_beside_python(path):
    with sw.open(path, "w") as out, out.step():
        out.write("temperature", 1)
    command = Path(sysconfig.get_path("scripts"), "stepwell")
    listing = subprocess.check_output([command, "ls", path], text=True, timeout=TIMEOUT)
    assert "temperature" in listing


def test_the_manuals_snippets_run_in_order(tmp_path):
    serial = [snippet for snippet in manual_snippets() if "mpi4py" not in snippet]
    assert len(serial) >= 5
    run("\n".join(["os.chdir(path)", *serial]), tmp_path)
