"""A writer that does not end as its program meant leaves the old dataset, and holds no lock."""

import contextlib
import os
import signal

import pytest
from support import run, started
from test_mpi import mpirun
from test_mpi import pytestmark as needs_mpi

import stepwell as sw
from stepwell import adios2

pytestmark = pytest.mark.parametrize("engine", ["flush", "hdf5"])


@pytest.fixture
def old(path, engine):
    """Returns a check that the dataset at `path` is still the one that this wrote."""
    with sw.open(path, "w", engine=engine, sync="none") as out, out.step():
        out.write("old", 1)

    def check():
        with sw.open(path) as ds:
            assert (list(ds), ds.read("old")) == (["old"], 1)

    return check


def test_a_close_at_exit_after_an_exception_leaves_the_old_dataset(path, engine, old):
    code = f"import atexit; atexit.register(sw.open(path, 'w', engine={engine!r}).close); 1 / 0"
    assert "ZeroDivisionError" in run(code, path, check=False).stderr
    old()


def test_an_exception_before_the_first_commit_leaves_the_old_dataset(path, engine, old):
    for in_step in (False, True):
        with (
            pytest.raises(KeyError),
            sw.open(path, "w", engine=engine) as out,
            out.step() if in_step else contextlib.nullcontext(),
        ):
            out.attrs["new"] = 1
            raise KeyError
        old()
    io = adios2.Adios().declare_io("io")
    io.set_engine("HDF5" if engine == "hdf5" else "BP5")
    with pytest.raises(KeyError), adios2.Stream(io, path, "w"):
        raise KeyError
    old()
    with pytest.raises(KeyError), contextlib.closing(sw.open(path, "w", engine=engine)):
        raise KeyError
    old()
    with pytest.warns(ResourceWarning):
        sw.open(path, "w", engine=engine)
    old()
    try:
        raise KeyError
    except KeyError:  # It came before the open, so it is not this writer's failure.
        sw.open(path, "w", engine=engine).close()
    with sw.open(path) as ds:
        assert not ds.steps


@pytest.mark.parametrize("ending", ["1 / 0", "pass"])
def test_an_interpreter_that_ends_before_it_does_too(path, engine, old, ending):
    run(f"out = sw.open(path, 'w', engine='{engine}'); {ending}", path, check=False)
    old()


@needs_mpi
def test_so_does_an_exception_on_one_rank(path, engine, old):
    code = """
        def replace(failing, others_step):
            with create() as out:
                if rank == failing:
                    raise KeyError
                if others_step:
                    with out.step():
                        out.write("new", 1)

        for failing in (0, 1):
            for others_step in (False, True):
                assert all(errors_of(lambda: replace(failing, others_step)))
                with sw.open(path, comm=comm) as ds:
                    assert list(ds) == ["old"]
    """
    mpirun(2, code, path, engine)
    old()


def test_a_child_forked_during_another_threads_call_does_not_keep_the_lock(path, engine):
    code = """
        out = sw.open(path, "w", engine=sys.argv[2], sync="none", compression="zlib")
        with out.step():
            out.write("x", 1)
        out.begin_step()
        noise = np.random.default_rng(0).random(1 << 22)
        entering = threading.Event()

        def put():
            entering.set()
            while True:
                out.write("noise", noise, local=True)

        sys.setswitchinterval(100)  # This thread then runs on only once the other is in the call.
        threading.Thread(target=put, daemon=True).start()
        entering.wait()
        if os.fork() == 0:
            try:
                out.write("child", 1)
            except sw.OrderError:
                print("refused", flush=True)
            sys.stdin.read()
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    with started(code, path, engine) as process:
        assert process.stdout.readline() == "refused\n"
        assert process.wait() == -signal.SIGKILL
        os.killpg(process.pid, 0)  # The child lives.
        with sw.open(path) as ds, pytest.raises(sw.WriterGoneError):
            ds.wait(1, timeout=10)
        with sw.open(path, "a", engine=engine) as out, out.step():
            out.write("x", 2)
    with sw.open(path) as ds:
        assert ds["x"][:].tolist() == [1, 2]
