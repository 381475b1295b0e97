"""A step that changes one attribute of a variable costs the same however many the variable has.

Work is counted in instructions, by Valgrind. A copy counts the writer's along with the reader's.
"""

import json
import re
from pathlib import Path

import pytest

import stepwell as sw
from harness import run

COUNTER = ("valgrind", "--tool=callgrind", "--callgrind-out-file=counts")


def instructions_per_step(command: str, engine: str | None, steps: int) -> float:
    """Each step adds, changes or removes one attribute, and most that are added stay."""
    source, output = f"in-{steps}.sw", f"out-{steps}.sw"
    expected: dict[str, int] = {}
    with sw.open(source, "w", sync="none") as out:
        variable = out.define("T", "i8")
        for step in range(steps):
            with out.step():
                name = f"a{step // 2}"
                if step % 8 == 3:
                    del variable.attrs[name], expected[name]
                else:
                    variable.attrs[name] = expected[name] = step
                out.put(variable, step)
    Path("io.json").write_text(json.dumps({"engine": engine}))
    arguments = [output, "--config", "io.json"] if engine else []
    report = run(command, source, *arguments, launcher=COUNTER).stderr.decode()
    with sw.open(output if engine else source) as result:
        assert dict(result["T"].attrs) == expected
    return int(re.findall(r"Collected : (\d+)", report)[0]) / steps


@pytest.mark.parametrize(
    ("command", "engine"), [("convert", "flush"), ("repair", "hold"), ("verify", None)]
)
def test_a_step_takes_no_more_work_as_attributes_pile_up(command: str, engine: str | None) -> None:
    few, many = (instructions_per_step(command, engine, steps) for steps in (200, 1200))
    assert many < 1.7 * few  # sorting a whole set now and then adds a little
