"""The C++ API: the same results, layouts and symbols as in real ADIOS2."""

import re
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

from sides import Side, run

SOURCES = Path(__file__).parent / "cxx"
SCENARIOS = re.findall(r"^ *RUN\((\w+)\)", (SOURCES / "scenarios.cpp").read_text(), re.MULTILINE)
STRICT = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# No program refers to these: they are private, inline, or need ADIOS2's own inner classes.
UNREACHABLE = re.compile(
    r"adios2::(core|helper)::|::iterator::|Span<.*>::(begin|end)\(|::(DoAllSteps|ToBlocksInfoMin)"
    r"|::GetCoreSelection|Operator::Operator\(|fstream::(CheckOpen|ToMode)\("
)
# Of what ADIOS2's headers declare, these are in its core library.
IN_CORE = re.compile(r"adios2::(ToString|TypeElementSize|TypeHasMinMax)\b")

# From a side, an engine and a number of ranks to each scenario's lines, rank after rank.
Seen = Callable[[str, str, int], dict[str, list[str]]]


@pytest.fixture(scope="module")
def seen(real: Side, ours: Side, swapped: Side, tmp_path_factory: pytest.TempPathFactory) -> Seen:
    top = tmp_path_factory.mktemp("cxx")
    for config in SOURCES.glob("config.*"):
        shutil.copy(config, top)
    source = SOURCES / "scenarios.cpp"
    prebuilt = real.compile(source, output=top / "prebuilt", mpi=True, flags=["-ladios2_core"])
    rebuilt = ours.compile(source, output=top / "rebuilt", mpi=True, flags=STRICT)
    ways = {"real": (real, prebuilt), "swapped": (swapped, prebuilt), "ours": (ours, rebuilt)}

    @cache
    def look(way: str, engine: str, ranks: int) -> dict[str, list[str]]:
        side, program = ways[way]
        folder = top / f"{way}-{engine}-{ranks}"
        folder.mkdir()
        side.run(program, engine, "mpi" if ranks else "serial", ranks=ranks, cwd=folder)
        assert (folder / "types.bp" / "md.idx").exists() == (way == "real")
        lines: dict[str, list[str]] = {name: [] for name in SCENARIOS}
        for rank in range(ranks or 1):
            for part in re.split("^== ", (folder / f"seen.{rank}").read_text(), flags=re.M)[1:]:
                name, *rest = part.splitlines()
                lines[name] += rest
        return lines

    return look


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("engine", ["BP4", "BP5"])
@pytest.mark.parametrize("way", ["ours", "swapped"])
def test_a_program_sees_what_it_sees_with_adios2(
    seen: Seen, way: str, engine: str, ranks: int
) -> None:
    expected, found = seen("real", engine, ranks), seen(way, engine, ranks)
    for name in SCENARIOS:
        assert expected[name].count("finished") == (ranks or 1), name
        assert found[name] == expected[name], name


def symbols(side: Side, library: str) -> dict[str, str]:
    """From each exported symbol to its name in C++."""
    command = ["nm", "-D", "--defined-only", "--no-sort", "-j", side.root / "lib" / library]
    mangled, plain = (run(*command, *more).stdout.splitlines() for more in ([], ["-C"]))
    return dict(zip(mangled, plain, strict=True))


@pytest.mark.parametrize("library", ["libadios2_cxx.so.2.12", "libadios2_cxx_mpi.so.2.12"])
def test_all_that_a_program_can_link_is_exported(real: Side, ours: Side, library: str) -> None:
    in_namespace = re.compile("_ZNK?6adios2").match
    wanted = {
        symbol: name
        for symbol, name in symbols(real, library).items()
        if in_namespace(symbol) and not UNREACHABLE.search(name)
    }
    exported = symbols(ours, library)
    if "mpi" in library:
        assert exported == wanted
    else:
        core = symbols(real, "libadios2_core.so.2.12")
        wanted |= {symbol: name for symbol, name in core.items() if IN_CORE.match(name)}
        assert len(wanted) > 1000
        assert [name for symbol, name in wanted.items() if symbol not in exported] == []
        assert all(map(in_namespace, exported))
        assert "libmpi" not in run("ldd", ours.root / "lib" / library).stdout


def test_deliberate_differences(ours: Side) -> None:
    program = ours.compile(SOURCES / "differences.cpp", output="differences", flags=STRICT)
    found = dict(line.split(" -> ") for line in ours.run(program).stdout.splitlines())
    expected = {
        # ADIOS2 reads or writes memory that is not the program's.
        "writer.Put(pair, 1)": '"pair": one value was given, but 2 are selected',
        "writer.Put(untyped, 1.5)": '"pair" has the type int32_t, not double',
        'reader.Get("label", one)': '"label": one value was given, but 2 are selected',
        "frame": "{0,3,4,0}",
        "writer.Put(removed, 1)": "removed",
        "copy.BeginStep()": "closed",
        "root.AvailableVariables()": "IO",
        "adios2::fstream().close()": "not open",
        # ADIOS2 goes on without a word, or with a less clear one.
        'reader.Get("half", std::vector<int>(2).data(), Mode::Sync)': "nobody wrote",
        'open_with("SelectSteps=0 1:x", Mode::Read)': 'not "1:x"',
        'open_with("SelectSteps=0:n:0", Mode::Read)': 'not "0:n:0"',
        'open_with("FlattenSteps=maybe", Mode::Write)': 'on or off, not "maybe"',
        # Stepwell lacks these.
        'open_with("FlattenSteps=on", Mode::Append)': "FlattenSteps in the mode Append",
        'io.DefineStruct("particle", 8)': "structs",
        'io.DefineVariable(DataType::Struct, "particle")': "structs",
        "pair.SetMemorySpace(MemorySpace(2))": "GPU",
        "writer.Put(columns, 1)": "first axis",
        "reader.Get(pair, info)": "Inline",
        'io.InquireVariable<cfloat>("wave").Max()': "no least or greatest",
        "reader.GetMetadata(nullptr, nullptr)": "metadata",
        'QueryWorker("query.xml", reader)': "queries",
    }
    assert found.keys() == expected.keys()
    for call, words in expected.items():
        assert words in found[call], call
