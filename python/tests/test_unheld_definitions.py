"""What becomes of a definition and its attributes when its Variable is dropped."""

import pytest
from support import refused, run
from test_mpi import mpirun
from test_mpi import pytestmark as needs_mpi

import stepwell as sw
from stepwell._table import IN_MEMORY


def test_a_definition_that_is_not_kept_serves_every_write(create, path):
    with create() as out:
        out.define("T", "f4", 3, fill=-1, attrs={"units": "K"})
        for step in range(3):
            with out.step():
                out.write("T", [step])
    with sw.open(path) as ds:
        assert (ds["T"].dtype, ds["T"][:].tolist()) == ("f4", [[i, -1, -1] for i in range(3)])
        assert [step["T"].attrs for step in ds.steps] == [{"units": "K"}] * 3


def test_only_a_successful_define_takes_its_place(path):
    with sw.open(path, "w") as out:
        for name in ("kept", "replaced"):
            out.define(name, "i2", attrs={"old": 1})
        with refused(ValueError):
            out.define("kept", "f8", join=True, fill=0)
        with out.step():
            out.put(out.define("replaced", "f8"), 0.5)
            out.write("kept", 1)
        with out.step():
            out.write("replaced", "text")
    with sw.open(path) as ds:
        assert (ds["kept"].dtype, ds["kept"].attrs) == ("i2", {"old": 1})
        assert [step["replaced"].attrs for step in ds.steps] == [{}, {}]


def test_more_definitions_than_stay_in_memory_are_all_kept(path):
    kinds = [
        ({"dtype": "i2", "shape": 2, "fill": 7}, [1], [1, 7]),
        ({"dtype": bytes, "shape": 2, "fill": b"\0"}, [b"a"], [b"a", b"\0"]),
        ({"dtype": "u1", "shape": 2, "join": True}, [[1, 2]], [[1, 2]]),
        ({"dtype": "f2", "local": True, "ndim": 2}, [[0.5]], [[0.5]]),
    ]
    names = range(2 * IN_MEMORY + 200)
    with sw.open(path, "w", sync="none") as out:
        for i in names:
            out.define(f"v{i}", **kinds[i % 4][0], attrs={"i": i})
        for _ in range(2):
            with out.step():
                for i in names:
                    out.write(f"v{i}", kinds[i % 4][1])
        assert out.stats().variables <= IN_MEMORY
    with sw.open(path) as ds:
        assert ds.attrs == {}
        for step in ds.steps:
            for i in names:
                array = step[f"v{i}"]
                value = array.blocks[0][...] if array.local else array[...]
                assert (value.tolist(), array.attrs) == (kinds[i % 4][2], {"i": i})


@pytest.mark.parametrize("use", ["out.put(define(), [1])", "define(); out.write(name, [1])"])
def test_memory_stays_flat_over_dropped_definitions(path, use):
    code = f"""
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        def define():
            return out.define(name, "u1", 4, fill=0, attrs={{"units": "K" * 100}})

        with sw.open(path, "w", engine="null") as out:
            for i in range(20_000):
                if i == 5_000:
                    before = resident()
                name = f"v{{i}}"
                with out.step():
                    {use}
            print(resident() - before)
    """
    assert int(run(code, path).stdout) <= 2**20


@needs_mpi
def test_one_rank_may_describe_what_another_writes_but_a_finished_name_inherits_nothing(path):
    code = """
        with create() as out:
            if rank == 0:
                out.define("described", "i8", attrs={"units": "K"})
            packed = out.define("reused", "i2", attrs={"scale_factor": 0.5})
            for step in range(2):
                with out.step():
                    if rank == 1:
                        out.write("described", step)
                        out.put(packed, 4) if step == 0 else out.write("reused", 2.0)
                packed = None
    """
    mpirun(2, code, path)
    with sw.open(path) as ds:
        assert [step["described"].attrs for step in ds.steps] == [{"units": "K"}] * 2
        assert [step["reused"].attrs for step in ds.steps] == [{"scale_factor": 0.5}, {}]
