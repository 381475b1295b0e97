"""Real ranks under mpirun. This process never initialises MPI, which would break the launches."""

import errno
import importlib.util
import shutil
import textwrap

import numpy as np
import pytest
from support import assert_same, run

import stepwell as sw

pytestmark = pytest.mark.skipif(
    not (
        shutil.which("mpirun") and all(map(importlib.util.find_spec, ["mpi4py", "stepwell._mpi"]))
    ),
    reason="needs MPI and mpi4py",
)

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OPENBLAS_NUM_THREADS": "1",
}

PRELUDE = """\
from mpi4py import MPI
comm = MPI.COMM_WORLD
rank, ranks, engine = comm.rank, comm.size, sys.argv[2]

def create(mode="w", **params):
    return sw.open(path, mode, comm=comm, engine=engine, sync="none", **params)

def errors_of(call):
    '''What `call` raised on each rank.'''
    try:
        call()
    except Exception as error:
        return comm.allgather(error)
    return comm.allgather(None)
"""

# Launches are slow, and mpi_tests/ has the same cases on every engine.
ON_ENGINES = pytest.mark.parametrize(
    "engine",
    ["flush", "hdf5", *(pytest.param(it, marks=pytest.mark.slow) for it in ("hold", "logbook"))],
    indirect=True,
)


def mpirun(ranks, code, path, engine="flush", check=True, env=None):
    code = PRELUDE + textwrap.dedent(code)
    launcher = ["mpirun", "-n", ranks]
    return run(code, path, engine, launcher=launcher, env=OPEN_MPI | (env or {}), check=check)


@ON_ENGINES
def test_four_ranks_write_three_append_and_read(path, engine):
    code = """
        field = np.arange(70.0).reshape(10, 7)
        with create("a", aggregators=ranks - 1) as out:
            out.attrs["title"] = "heat"
            lo, n = sw.split(10, ranks, rank)
            T = out.define("T", "f8", shape=(10, 7), attrs={"units": "K"})
            for _ in range(2):
                with out.step():
                    out.put(T, field[lo : lo + n] + out.step_index, start=(lo, 0))
                    out.flush()
                    out.write("time", 0.25 * out.step_index)
                    out.write("particles", np.full(rank, rank), local=True)
        with sw.open(path, comm=comm) as ds:
            assert np.array_equal(ds["T"][-1, :, rank], field[:, rank] + len(ds.steps) - 1)
    """
    mpirun(4, code, path, engine)
    mpirun(3, code, path, engine)
    with sw.open(path) as ds:
        assert_same(ds["T"][:], np.arange(70.0).reshape(10, 7) + np.arange(4)[:, None, None])
        assert ds["time"][:].tolist() == [0, 0.25, 0.5, 0.75]
        assert (ds.attrs, ds["T"].attrs) == ({"title": "heat"}, {"units": "K"})
        blocks = ds["particles"].at(0).blocks
        assert [(b.rank, b[:].tolist()) for b in blocks] == [(r, [r] * r) for r in range(4)]


def test_ranks_keep_a_mesh_and_two_checkpoints_and_store_their_times(path):
    code = """
        with create("a", aggregators=2, **({} if ranks == 3 else {"retain_steps": 2})) as out:
            if out.step_index == 0 and rank == 3:
                mesh = out.define("mesh", int, 9)
            for _ in range(5):
                with out.step():
                    if out.step_index == 0 and rank == 3:
                        out.put(mesh, range(9))
                    share = np.full(300_000, out.step_index, "u1")
                    out.write("u", share, local=True, compression="lz4" if rank == 1 else None)
            assert out.params["retain_steps"] == 2
    """
    mpirun(4, code, path)
    mpirun(3, code, path)
    with sw.open(path) as ds:
        assert ds.first_step == 8 and ds.read("mesh").tolist() == list(range(9))
        assert [block[-1] for block in ds.steps[8]["u"].blocks] == [8] * 3
        assert ds.info.data_bytes < 900_000 + 2 * 620_000  # The mesh keeps the rest of its step.
        assert ds.info.seconds["compress"].min == 0 < ds.info.seconds["compress"].max


def test_any_rank_corrects_and_all_read_parts(path, engine):
    code = """
        if engine == "logbook":
            with create() as out, out.step():
                assert type(errors_of(lambda: out.remove("a"))[0]) is sw.UnsupportedError
            sys.exit()
        with create() as out:
            with out.step():
                out.write(f"from{rank}", rank)
                out.set_attrs(f"from{(rank + 1) % ranks}", {"by": rank})
            with out.step():
                out.remove("from0")
                out.remove("from1")
                if rank == 2:
                    out.write("from1", 7)
            def misspell():
                with out.step():
                    if rank == 1:
                        out.remove("form2")
            assert {type(error) for error in errors_of(misspell)} == {sw.NoVariableError}
        with sw.open([path, path], comm=comm) as ds:
            assert list(ds) == ["from1", "from2"] and ds["from1"][:].tolist() == [7]
            assert ds["from2"].attrs == {"by": 1} and len(ds["from2"]) == 2
    """
    mpirun(3, code, path, engine)


@ON_ENGINES
def test_empty_and_silent_ranks_commit_with_the_rest(path, engine):
    code = """
        with create(compression="zlib") as out:
            for step in range(5):
                with out.step():
                    if step % ranks != rank:
                        out.write(f"from{rank}", step)
            with out.step():
                out.write("v", np.full(rank, rank, "i2"), shape=3, start=rank // 2)
            assert out.step_index == 6
    """
    mpirun(3, code, path, engine)
    with sw.open(path) as ds:
        assert [list(ds[f"from{r}"].steps) for r in range(3)] == [
            [1, 2, 4],
            [0, 2, 3],
            [0, 1, 3, 4],
        ]
        assert_same(ds.read("v"), np.array([1, 2, 2], "i2"))
        assert_same(ds.read("v", block=0), np.empty(0, "i2"))


@ON_ENGINES
def test_a_failed_step_fails_on_all_ranks_and_the_next_one_commits(path, engine):
    code = """
        def raise_on_one():
            with out.step():
                out.write("lost", 1)
                if rank == 1:
                    raise ZeroDivisionError("boom")

        def differ():
            with out.step():
                out.write("lost", rank)

        def miscount():
            start, count = [(0, 170), (170, 170), (341, 172)][rank]
            rows = np.zeros(([170, 171, 171][rank], 4))
            with out.step():
                out.write("lost", rows, shape=(512, 4), start=(start, 0), count=(count, 4))

        with create() as out:
            errors = errors_of(raise_on_one)
            assert [isinstance(e, sw.CancelledError) for e in errors] == [True, False, True]
            assert errors[0].rank == 1 and "ZeroDivisionError: boom" in str(errors[0])

            errors = errors_of(differ)
            assert {(type(e), str(e)) for e in errors} == {(sw.MismatchError, str(errors[0]))}
            assert "local" in str(errors[0])

            for error in errors_of(miscount)[:2]:
                assert all(x in str(error) for x in ("lost", "rank 1", "(170, 4)", "(171, 4)"))

            with out.step():
                out.write("kept", 1)
    """
    mpirun(3, code, path, engine)
    with sw.open(path) as ds:
        assert (len(ds.steps), list(ds)) == (1, ["kept"])


def test_a_caught_exception_waits_for_ranks_that_are_elsewhere(path):
    code = """
        with create() as out:
            try:
                with out.step():
                    if rank == 1:
                        raise ZeroDivisionError
                    comm.recv(source=1)
            except ZeroDivisionError:
                comm.send("caught", 0)
            except sw.CancelledError:
                assert rank == 0
            with out.step():
                out.write("x", 1)
    """
    mpirun(2, code, path)
    assert len(sw.open(path).steps) == 1


def test_adios2s_files_are_looked_at_by_rank_0_for_all(path):
    path.with_name("io.yaml").write_text("- {IO: a, Engine: {AggregatorRatio: 2}}\n- IO: b\n")
    path.with_name("old.bp").mkdir()
    for name in ("md.0", "md.idx"):
        (path.with_name("old.bp") / name).touch()
    code = """
        import os
        os.chdir(os.path.dirname(path))
        os.environ["STEPWELL_IO"] = "b" if rank else "a"
        with create(config="io.yaml") as out:
            assert out.params["aggregators"] == 2
        for mode, cause in [("r", "ADIOS2 has not finished a step"), ("w", "stepwell convert")]:
            errors = errors_of(lambda: sw.open("old.bp", mode, comm=comm))
            assert all(cause in str(error) for error in errors)
    """
    mpirun(4, code, path)


def test_opening_fails_alike_on_all_ranks_and_leaves_the_communicator_usable(path):
    code = """
        errors = errors_of(lambda: sw.open(path, comm=comm))
        assert all(isinstance(e, FileNotFoundError) and str(e) == str(errors[0]) for e in errors)
        errors = errors_of(lambda: sw.open(path, "w", comm=MPI.COMM_NULL))
        assert {type(e) for e in errors} == {sw.ArgumentError}
        with sw.open(f"{path}{rank % 2}", "w", comm=comm.Split(rank % 2)) as out, out.step():
            out.write("ranks", [rank], shape=out.ranks, start=out.rank)
    """
    mpirun(4, code, path)
    assert [sw.open(f"{path}{half}").read("ranks").tolist() for half in (0, 1)] == [[0, 2], [1, 3]]


def test_a_file_size_limit_on_one_rank_gives_errno_on_all(path):
    code = f"""
        import resource

        def overflow():
            with out.step():
                out.write("v", np.zeros(1 << 19), local=True)

        out = create(aggregators=2)
        with out.step():
            out.write("v", 1)
        if rank == 1:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        errors = errors_of(overflow)
        assert [(e.errno, e.rank) for e in errors] == [({errno.EFBIG}, 1)] * 2, errors
        errors_of(out.close)
    """
    mpirun(2, code, path)
    assert sw.open(path)["v"][:].tolist() == [1]


@pytest.mark.parametrize(
    ("inside", "between", "after"),
    [
        ("die()", "pass", "pass"),
        ("die(); comm.Barrier()", "pass", "pass"),
        ("pass", "die()", "pass"),
        ("pass", "pass", "die(); comm.Barrier()"),
        ("die(SystemExit); comm.Barrier()", "pass", "pass"),
    ],
    ids=["in a step", "others in a barrier", "between steps", "after close", "sys.exit"],
)
def test_one_rank_dying_ends_the_job_with_its_error(path, inside, between, after):
    code = f"""
        def die(kind=ZeroDivisionError):
            if rank == 1:
                raise kind("the real " + "cause")

        with create() as out:
            with out.step():
                out.write("x", 1)
            {between}
            with out.step():
                {inside}
        {after}
    """
    result = mpirun(2, code, path, check=False)
    assert result.returncode != 0 and "the real cause" in result.stderr
    assert sw.open(path).read("x") == 1


def test_one_rank_dying_before_the_first_open_ends_the_job(path):
    result = mpirun(2, "1 / rank; create()", path, check=False)
    assert result.returncode != 0 and "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize(
    ("ending", "threads"),
    [("del out", "multiple"), ("pass", "multiple"), ("MPI.Finalize()", "single")],
)
def test_a_writer_that_all_ranks_leave_open_is_closed(path, ending, threads):
    code = f"""
        out = create()
        with out.step():
            out.write("x", 1)
        {ending}
    """
    mpirun(2, code, path, env={"MPI4PY_RC_THREAD_LEVEL": threads})
    assert sw.open(path).info.closed


def test_a_writer_that_one_rank_drops_fails_the_others_step(path):
    code = """
        def step():
            with out.step():
                out.write("x", 1)

        out = create()
        step()
        if rank == 1:
            del out
        errors = errors_of(step if rank == 0 else lambda: None)
        assert isinstance(errors[0], sw.MismatchError)
    """
    mpirun(2, code, path)
    assert len(sw.open(path).steps) == 1


def test_an_mpi4py_on_another_library_is_refused(path):
    code = """
        MPI._handleof = lambda _: 0x12345  # Another library has another handle for COMM_WORLD.
        (error,) = errors_of(create)
        assert isinstance(error, sw.CommError) and "another MPI library" in str(error)
    """
    mpirun(1, code, path)
    assert not path.exists()


def test_one_ranks_memory_limit_reaches_all_and_stats_show_the_spread(path):
    code = """
        with create(memory_limit="8MiB") as out:
            held = [out.define(f"v{i}", "f8") for i in range(10 * rank + 1)]
            least, most = out.stats().across(comm)
            assert (least.variables, most.variables) == (1, 21)
            assert least.definitions.now < most.definitions.now

            def overfill():
                with out.step():
                    while rank == 1:
                        try:
                            held.append(out.define(f"{len(held):01000}", "f8"))
                        except MemoryError:
                            break

            errors = errors_of(overfill)
            assert len({str(error) for error in errors}) == 1, errors
            assert errors[0].rank == 1 and "undefine" in str(errors[0]), errors
            assert out.stats().across(comm)[1].wait_seconds > 0
    """
    mpirun(3, code, path)


@pytest.mark.parametrize("aggregators", [1, 2])
def test_ranks_roll_shared_shards_over_and_old_steps_go(path, aggregators):
    code = f"""
        for ranks_used in (4, 1):
            part = comm.Split(rank >= ranks_used)
            if rank < ranks_used:
                with sw.open(path, "a", comm=part, aggregators={aggregators},
                             max_shard_size="64KiB", retain_steps=12) as out:
                    for turn in range(10 * ranks_used):
                        out.begin_step()
                        out.write("x", np.full(7000 * rank + 1, out.step_index), local=True)
                        out.flush()
                        out.cancel_step() if turn % 5 == 3 else out.end_step()
            comm.Barrier()
    """
    mpirun(4, code, path)
    assert sum(file.stat().st_size for file in path.iterdir()) < 4 * 340_000 + 6 * 65536
    with sw.open(path) as ds:
        assert [len(step["x"].blocks) for step in ds.steps] == [4] * 4 + [1] * 8
        for step in ds.steps:
            for block in step["x"].blocks:
                assert_same(block[:], np.full(7000 * block.rank + 1, step.index))


@pytest.mark.parametrize(("engine", "aggregators"), [("flush", 1), ("hold", 3), ("null", 2)])
def test_each_rank_learns_where_its_joined_rows_went(path, engine, aggregators):
    code = f"""
        total = 0
        with create(aggregators={aggregators}) as out:
            for step in range(8):
                count = [0, 1, 300, 5][(rank + step) % 4]
                with out.step():
                    for i in range(count):
                        out.write("text", [f"{{step}} {{rank}} {{i}}"], join=True)
                    if step % 2:
                        out.write("text", [], join=True)
                    out.write(f"only {{rank}}", np.ones((2, 3)), join=True)
                    if rank == 1:
                        out.write("only 0", [], join=True, attrs={{"by": 1}}, dims=("i", "j"))
                counts = comm.allgather(count)
                assert out.first_row("text") == total + sum(counts[:rank])
                assert out.first_row(f"only {{rank}}") == 2 * step
                total += sum(counts)

            def disagree():
                with out.step():
                    out.write("text", np.ones((1, 1 + rank // 3)), join=True)

            assert all("joined rows of shape (2" in str(error) for error in errors_of(disagree))
    """
    mpirun(4, code, path, engine)
    if engine == "null":
        return
    expected = [
        f"{step} {rank} {i}"
        for step in range(8)
        for rank in range(4)
        for i in range([0, 1, 300, 5][(rank + step) % 4])
    ]
    with sw.open(path) as ds:
        attrs = ds["only 0"].attrs
        assert (attrs["by"], list(attrs["stepwell.dims"])) == (1, ["i", "j"])
        rows = ds["text"].rows
        assert list(rows) == expected
        assert [rows[k] for k in range(0, len(rows), 37)] == expected[::37]


def test_a_stream_is_followed_in_order_past_discarded_steps(path):
    code = """
        from unittest import TestCase
        raises = TestCase().assertRaisesRegex
        side = comm.Split(rank < 2)
        options = {"queue_steps": 2, "queue_full": "discard"}
        field = np.arange(24.0).reshape(4, 6)
        if rank < 2:
            with sw.open(path, "w", comm=side, engine=engine, engine_options=options) as out:
                for index in range(7):
                    if index == 5:
                        comm.Barrier()
                        comm.Barrier()
                    with out.step():
                        rows = field[2 * rank : 2 * rank + 2] + index
                        out.write("T", rows, shape=(4, 6), start=(2 * rank, 0))
                        out.write("who", [f"rank {rank}"] * (rank + 1), local=True)
                        out.attrs["last"] = index
                assert out.stats().discarded_steps == 4
                comm.Barrier()
        else:
            with sw.open(path, comm=side, engine=engine) as ds:
                comm.Barrier()
                seen = []
                for step in ds.follow(timeout=50):
                    seen.append(step["T"])
                    assert np.array_equal(step["T"][::-1, 1::2], field[::-1, 1::2] + step.index)
                    assert step["T"].range == (step.index, step.index + 23)
                    assert step.attrs["last"] == step.index
                    assert ds.read("who", block=1).tolist() == ["rank 1"] * 2
                    if step.index == 1:
                        comm.Barrier()
                        comm.Barrier()
                        with raises(sw.DroppedError, "in order"):
                            seen[0][...]
                        assert list(ds.steps) == [step] == [next(ds.follow())]
                        with raises(sw.UnsupportedError, "no series"):
                            ds["T"]
                        if (child := os.fork()) == 0:
                            with raises(sw.UnsupportedError, "forked"):
                                ds.wait(2)
                            ds.close()
                            os._exit(0)
                        assert os.waitpid(child, 0)[1] == 0
                assert [array.step for array in seen] == [0, 1, 5]
                assert ds.attrs["last"] == 6 and ds.info.closed
                print("followed")
    """
    assert mpirun(3, code, path, "stream").stdout == "followed\n"
    assert not path.exists()


@pytest.mark.parametrize("params", ["", "**{'async': True}", "max_shard_size='600KiB'"])
def test_zeros_written_ahead_of_small_steps_neither_land_on_data_nor_stay(path, params):
    code = f"""
        with create(aggregators=1, {params}) as out:
            for step in range(300):
                with out.step():
                    size = 200_000 if step % 40 == 39 else 1500
                    out.write("x", np.full(size, 1 + step % 255, "u1"), local=True)
                    if rank:
                        out.flush()
    """
    mpirun(2, code, path)
    with sw.open(path) as ds:
        blocks = [(step.index, block) for step in ds.steps for block in step["x"].blocks]
        assert all((block[:] == 1 + step % 255).all() for step, block in blocks)
        assert ds.info.data_bytes == sum(block.stored_bytes for _, block in blocks)


def test_a_stream_takes_batches_and_index_arrays(path):
    code = """
        rng = np.random.default_rng(0)
        values = rng.random((300, 200))
        if rank == 0:
            with sw.open(path, "w", comm=MPI.COMM_SELF, engine=engine) as out, out.step():
                out.write("a", values[:, :50], shape=values.shape)
                out.write("a", values[:, 50:], shape=values.shape, start=(0, 50))
                out.write("b", -values)
        else:
            with sw.open(path, comm=MPI.COMM_SELF, engine=engine, timeout=50) as ds:
                for step in ds.follow(timeout=50):
                    for size in 1, 5, 500:
                        i, j = rng.integers(-200, 200, (2, size))
                        for key in i, (i, j), np.s_[::-3, j], values < 0.5 / size:
                            assert np.array_equal(step["a"][key], values[key])
                    padded = np.zeros((2, 302, 202))
                    ds.read_many(["a", "b"], out=padded[:, 1:-1, 1:-1], step=step)
                    assert np.array_equal(padded, [np.pad(values, 1), np.pad(-values, 1)])
                    print("read")
    """
    assert mpirun(2, code, path, "stream").stdout == "read\n"


@pytest.mark.parametrize("definitions", [0, 4000])
def test_a_stream_goes_on_under_a_memory_limit_below_its_queue_size(path, definitions):
    code = f"""
        options = {{"queue_size": "64MiB", "queue_full": "discard"}}
        settings = dict(comm=MPI.COMM_SELF, engine=engine, engine_options=options)
        if rank == 0:
            with sw.open(path, "w", memory_limit="8MiB", **settings) as out:
                held = [out.define(f"{{i:01000}}", "f8") for i in range({definitions})]

                def step():
                    with out.step():
                        out.write("x", np.zeros(75_000))

                refusals = 0
                for _ in range(20):
                    try:
                        step()
                    except MemoryError:
                        refusals += 1
                assert (refusals > 0) == ({definitions} > 0), refusals
                comm.Barrier()
                for attempt in range(2000):
                    try:
                        step()
                        break
                    except MemoryError:
                        time.sleep(0.01)
                else:
                    raise AssertionError("released steps kept their memory")
        else:
            with sw.open(path, **settings) as ds:
                comm.Barrier()
                assert all(step["x"].shape == (75_000,) for step in ds.follow(timeout=50))
    """
    mpirun(2, code, path, "stream")
