"""The installed package: its names, its stubs, what it loads, its command and its manual."""

import ast
import importlib
import importlib.metadata
import importlib.resources
import inspect
import pkgutil
import re
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path

import pytest
from public_names import members, public, public_names
from support import TIMEOUT, refused, run

import stepwell as sw
from stepwell import adios2

HERE = Path(__file__).parent


def classes(module):
    found = (getattr(module, name) for name in module.__all__)
    return [item for item in found if isinstance(item, type)]


@pytest.fixture
def objects(path):
    """One of each kind that the package hands out."""
    photo = (importlib.resources.files("skimage") / "data/rocket.jpg").read_bytes()
    with sw.open(path, "w") as out:
        variable = out.define("v", "i8", join=True)
        with out.step():
            out.put(variable, [1, 2])
        with sw.open(path) as ds:
            array = ds.steps[0]["v"]
            writing = [out, variable, out.attrs, out.stats(), out.stats().memory]
            reading = [
                ds,
                ds.info,
                ds.steps[0],
                ds["v"],
                ds["v"].rows,
                array,
                array.range,
                ds.samples(),
            ]
            yield [*writing, *reading, array.blocks[0], sw.JPEG(photo)]


def test_the_public_names_and_arguments_are_the_committed_ones():
    assert list(public_names()) == (HERE / "public_names.txt").read_text().splitlines()
    assert sw.__version__ == importlib.metadata.version("stepwell")


@pytest.mark.parametrize("module", [sw, adios2, adios2.bindings])
def test_a_module_shows_only_what_it_exports(module):
    inner = {item.name for item in pkgutil.iter_modules(getattr(module, "__path__", ()))}
    assert public(vars(module).keys() - inner) == public({*module.__all__} - inner)


def test_an_object_has_only_the_listed_members_and_takes_no_others(objects):
    kinds = {kind for kind in classes(sw) if not issubclass(kind, Exception)}
    assert set(map(type, objects)) == kinds
    for item in objects:
        inherited = [name for base in type(item).__bases__ for name in dir(base)]
        assert public(dir(item)) == public({*members(type(item)), *inherited})
        for name in ["misspelt", *members(type(item))]:
            with pytest.raises(AttributeError):
                setattr(item, name, None)


def test_only_pairs_can_be_unpacked(objects):
    assert [len(item) for item in objects if isinstance(item, tuple)] == [2, 2]


@pytest.mark.parametrize(
    "name", ["Array", "Block", "Dataset", "Series", "Step", "Variable", "Writer"]
)
def test_a_class_that_is_called_says_where_its_objects_come_from(name, path):
    with refused(TypeError, name, "comes from"):
        getattr(sw, name)(path, mode="w")


@pytest.mark.parametrize("module", [sw, adios2])
def test_everything_public_has_a_docstring(module):
    for name in public(module.__all__):
        assert not callable(getattr(module, name)) or getattr(module, name).__doc__, name
    for kind in classes(module):
        for name in members(kind):
            member = getattr(kind, name, None)
            if callable(member) or inspect.isdatadescriptor(member):
                assert member.__doc__, f"{kind.__name__}.{name}"
            elif module is sw and kind is not sw.Error:  # A field is described by its class.
                assert f"`{name}`" in kind.__doc__, f"{kind.__name__}.{name}"


@pytest.mark.parametrize("name", ["_array", "_convert", "_dataset", "_series", "_writer"])
def test_the_installed_stubs_have_the_docstrings_of_the_code(name):
    def compare(stub, owner):
        for node in stub.body:
            if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and public([node.name]):
                item = getattr(owner, node.name)
                if getattr(item, "__doc__", None) or owner in classes(sw):
                    assert ast.get_docstring(node) == inspect.cleandoc(item.__doc__), node.name
                compare(node, item)

    stub = ast.parse((Path(sw.__file__).parent / f"{name}.pyi").read_text())
    compare(stub, importlib.import_module(f"stepwell.{name}"))


def test_the_stubs_declare_what_the_code_has():
    def arguments(node):
        given = node.args
        given.args, given.posonlyargs = given.posonlyargs + given.args, []
        for argument in given.args + given.kwonlyargs:
            argument.annotation = None
        return f"({ast.unparse(given)})"

    # Not mypy's stubtest, which takes many seconds to load NumPy's stubs.
    declared = []
    for stub in Path(sw.__file__).parent.glob("*.pyi"):
        if stub.stem == "_adios2":  # Its Variable is private, and not the package's.
            continue
        for node in ast.parse(stub.read_text()).body:
            if getattr(node, "name", None) not in sw.__all__:
                continue
            owner = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            for member in node.body if owner else [node]:
                if isinstance(member, ast.FunctionDef):
                    bare = member.decorator_list or member.name.startswith("_")
                    declared.append(owner + member.name + ("" if bare else arguments(member)))
    compiled = {name.partition(".")[0] for name in declared if "." in name}
    listed = [name for name in public_names() if name.rpartition(".")[0] in compiled]
    inherited = {f"Step.{name}" for name in dir(Mapping)}
    assert len(compiled) == 8
    assert {name for name in listed if name.partition("(")[0] not in inherited} <= set(declared)
    assert {name for name in declared if "._" not in name} <= set(public_names())


def test_the_reference_has_every_public_name():
    page = (HERE.parents[1] / "docs" / "python.md").read_text()
    sections = {text.split("\n")[0]: text for text in re.split(r"^#+ ", page, flags=re.MULTILINE)}
    for name in public_names():
        owner, member = re.fullmatch(r"(?:(\w+)\.)?(.*)", name).groups()
        if owner == "adios2" or (owner and member.startswith("_")):
            continue
        # A member is in the section that its class heads, and a call has all of its arguments.
        headed = [text for title, text in sections.items() if owner in re.findall(r"\w+", title)]
        written = re.sub(r"\(self(, )?", "(", member).replace("'", '"')
        assert re.search(rf"`(sw\.)?{re.escape(written)}`", "".join(headed) or page), name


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
    assert not re.search(r"libmpi|libhdf5|libstepwell-mpi|libstepwell-adios2|mpi4py", loaded)


def test_the_command_is_installed_beside_python(path):
    with sw.open(path, "w") as out, out.step():
        out.write("temperature", 1)
    command = Path(sysconfig.get_path("scripts"), "stepwell")
    listing = subprocess.check_output([command, "ls", path], text=True, timeout=TIMEOUT)
    assert "temperature" in listing
