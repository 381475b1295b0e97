import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import interface
import stepwell as sw
from harness import TIMEOUT, complaint, on_terminal, run, save, started, strict_json, text_of

COMMANDS = ["ls", "dump", "info", "params", "convert", "merge", "verify", "repair", "reindex"]
COMMANDS += ["copy"]
KEPT = Path(__file__).with_name("interface.txt")
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "command.md"


def test_version_is_the_librarys():
    assert text_of("--version") == f"stepwell {sw.__version__}\n"


def test_subcommands_options_and_json_keys_are_those_kept_in_git():
    assert list(interface.lines()) == KEPT.read_text().splitlines()


def test_the_manual_has_every_subcommand_option_and_json_key():
    manual = MANUAL.read_text() + MANUAL.with_name("images.md").read_text()
    for line in KEPT.read_text().splitlines():
        is_key = " --json ." in line
        words = re.findall(r"\.(\w+)" if is_key else r"^\w+|(?<= )--?[a-z-]+", line)
        for word in words:
            assert re.search(rf"[`{{ ]{word}[`,}} ]", manual), line


def test_a_letter_or_an_option_means_the_same_in_every_subcommand():
    options = {line.split(" ", 1)[1] for line in KEPT.read_text().splitlines()}
    words = [word for option in options for word in re.findall(r"^-\w\b|--[a-z-]+(?!.*\.)", option)]
    assert len(words) == len(set(words)) > 20


def test_help_is_also_a_word():
    assert text_of("help", "ls") == text_of("ls", "--help") == text_of("ls", "-h")


@pytest.mark.parametrize("command", [*COMMANDS, pytest.param("plot", marks=pytest.mark.slow)])
def test_the_examples_in_the_help_work(command):
    with sw.open("run.sw", "w", sync="none") as out:
        for _ in range(41):
            with out.step():
                out.write("T", np.ones((20, 8)))
                out.write("mask", True)
                for _ in range(4):
                    out.write("particles", np.ones(2), local=True)
    for part in ("a.sw", "b.sw", "parts/1.sw") if command == "merge" else ():
        save(part, x=1)
    Path("io.json").write_text("{}")
    Path("adios2.xml").write_text('<adios-config><io name="SimulationOutput"/></adios-config>')
    examples = text_of(command, "--help").split("Examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        run(*shlex.split(example.split(" > ")[0].replace("/*", "/1"))[1:])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is needed"),
        ("list", 'unknown command "list"'),
        ("ls", "needs DATASET"),
        ("ls run.sw --nope", 'unknown option "--nope"'),
        ("ls run.sw --block", 'unknown option "--block"'),
        ("dump run.sw T --ste=1", 'unknown option "--ste=1"'),
        ("ls run.sw --json=yes", "--json takes no value"),
        ("--version ls", 'unexpected argument "ls"'),
        ("help ls dump", 'unexpected argument "dump"'),
        ("ls run.sw --step ...", "takes : for all"),
        ("dump run.sw T -o -", "leave --output out"),
        ("dump run.sw T -o T.h5", "not .h5"),
        ("dump run.sw T --fill 1e999", "is not a value"),
        ("convert run.sw out.sw --max-shard-size 1", '--max-shard-size: "max_shard_size": exp'),
        ("dump run.sw T --force", "needs --output"),
        ("repair run.sw out.bp5", "convert writes .bp"),
        ("repair run.sw out.zarr/", "cannot write .zarr"),
        ("convert run.sw out.zarr/ --shards 2", "--shards does not apply to Zarr"),
        ("pack . out.bp4", "convert writes .bp"),
        ("ls run.sw --step", "needs a value"),
        ("ls run.sw --step 1 --step 2", "given twice"),
        ("ls run.sw --step one", '"one" is not a list'),
        ("ls run.sw --step ::0", "is not a list"),
        ("ls run.sw --step ::-1", "backward"),
        ("ls run.sw --step 99999999999999999999", "is not a list"),
        ("ls run.sw --timeout 1", "needs --follow"),
        ("info run.sw more", 'unexpected argument "more"'),
        ("dump run.sw T [1", "is not a list"),
        ("dump run.sw T ...,...", "only one"),
        ("dump run.sw T --format xml", "text, csv or npy"),
        ("dump run.sw T --block -1", "whole number"),
        ("convert run.sw out.sw --shards 0", "from 1 to 256"),
        ("convert run.sw out.h5 --shards 2", "only a native dataset"),
        ("convert run.sw out.sw --compression brotli", "brotli"),
        ("convert run.sw out.sw --compression zstd:99", "level"),
        ("convert run.sw out.sw --compression zstd:x", "a level from 1 to 22"),
        ("convert run.sw out.npy", "dump writes .npy"),
        ("convert run.sw ''", "empty"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_why(heat, line, cause):
    done = run(*shlex.split(line), status=2)
    assert cause in done.stderr.decode()
    assert b"--help" in done.stderr
    assert done.stdout == b""
    assert os.listdir() == ["run.sw"]


@pytest.mark.parametrize(
    "line", ["ls", "dump T", "info", "params", "convert o", "verify", "repair o", "reindex"]
)
def test_a_missing_input_exits_with_1_and_is_named_safely(line):
    command, *rest = line.split()
    assert "gone\\x1b[2J" in complaint(command, "gone\x1b[2J", *rest)
    assert os.listdir() == []


@pytest.mark.parametrize("line", ["--help", "ls run.sw", "dump run.sw T", "verify run.sw"])
def test_a_failed_write_is_a_failure(heat, line):
    with open("/dev/full", "wb") as full:
        assert "No space left" in complaint(*line.split(), stdout=full)
    assert "cannot write" in complaint(*line.split(), preexec_fn=lambda: os.close(1))


def test_a_closed_pipe_ends_an_endless_dump_quietly():
    with sw.open("run.sw", "w") as out, out.step():
        out.write("vast", np.ones(1), shape=(2**50,), start=(0,), fill=0.0)
    with started("dump", "run.sw", "vast") as process:
        assert process.stdout.readline() == b"1.0\n"
        process.stdout.close()
        assert process.wait(TIMEOUT) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "line", ["convert run.sw o --force", "dump run.sw T -o o --force", "verify run.sw"]
)
def test_progress_shows_on_a_terminal_only_and_is_erased(heat, line):
    shown = on_terminal(*line.split())
    assert "%)" in shown.rpartition("\r\x1b[K")[0]
    assert "%)" not in shown.rpartition("\r\x1b[K")[2]
    assert run(*line.split()).stderr == b""


def test_a_fill_value_may_be_spelt_as_json_prints_it():
    with sw.open("run.sw", "w") as out, out.step():
        out.write("x", [1.0], shape=2)
    assert text_of("dump", "run.sw", "x", "1", "--fill", "-Infinity") == "-inf\n"


def test_letters_may_be_joined_and_values_attached(heat):
    spelt = text_of("ls", "run.sw", "--attributes", "--step", "-1")
    for line in ("-as-1 run.sw", "-as -1 run.sw", "run.sw -a --step=-1"):
        assert text_of("ls", *line.split()) == spelt
    assert 'unknown option "-ax"' in complaint("ls", "run.sw", "-ax", status=2)


def test_names_after_two_dashes_are_not_options():
    save(**{"--json": 7})
    assert text_of("dump", "run.sw", "--", "--json") == "7\n"


def test_params_prints_the_settings_in_effect(monkeypatch):
    Path("io.json").write_text(
        '{"buffer_size": "20 Mb", "aggregators": 4, "restart_at": 9007199254740993,'
        ' "variables": {"a,{\\"\\u009b": {"compression": "lz4"}},'
        ' "outputs": {"check*": {"engine": "hold"}}}'
    )
    text = text_of("params", "io.json")
    settings = strict_json(text)
    assert (settings["buffer_size"], settings["engine"]) == (20 << 20, "flush")
    assert settings["restart_at"] == 2**53 + 1
    assert list(settings["variables"]) == ['a,{"\x9b']
    assert text.isascii()
    Path("site.json").write_text('{"aggregators": 2}')
    monkeypatch.setenv("STEPWELL_CONFIG", "site.json")
    settings = strict_json(text_of("params", "io.json", "--for", "a/check.sw"))
    assert (settings["engine"], settings["aggregators"]) == ("hold", 2)


def test_params_names_the_file_and_the_nearest_key():
    Path("io.json").write_text('{\n"agregators": 4}')
    message = complaint("params", "io.json")
    assert "io.json" in message
    assert '"aggregators"' in message


def test_params_lists_every_key():
    assert set(strict_json(text_of("params"))) <= set(text_of("params", "--list").splitlines())
