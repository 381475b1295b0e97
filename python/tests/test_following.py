"""Reading a dataset while it is written."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import TIMEOUT, refused, run, started

import stepwell as sw


def add_step(out, value):
    with out.step():
        out.write("x", value)


def test_a_reader_may_start_first_and_ends_when_the_writer_closes(path):
    def follow():
        with sw.open(path, timeout=TIMEOUT) as ds:
            return [step["x"][()] for step in ds.follow(timeout=TIMEOUT)]

    # The writer is a thread of this process, so it runs only if waiting frees the GIL.
    with ThreadPoolExecutor() as pool:
        seen = pool.submit(follow)
        with refused(TimeoutError, "0.25 s"):
            sw.open(path, timeout=0.25)
        with sw.open(path, "w") as out:
            for i in range(50):
                add_step(out, i)
        assert seen.result() == list(range(50))


def test_no_step_yet_and_closed_are_distinct(path):
    with sw.open(path, "w") as out, sw.open(path) as ds:
        with refused(TimeoutError, "step 0"):
            next(ds.follow(timeout=0))
        add_step(out, 0)
        add_step(out, 1)
        assert (len(ds.steps), ds.refresh(), len(ds.steps)) == (0, 2, 2)
        out.close()
        assert [step.index for step in ds.follow(first_step=1)] == [1]
        with refused(sw.ClosedError):
            ds.wait(2, timeout=TIMEOUT)
        with refused(ValueError, "timeout"):
            ds.follow(timeout=float("nan"))


def test_a_killed_writer_leaves_its_steps_and_is_reported_gone(path):
    code = """
        out = sw.open(path, "w")
        for i in range(3):
            with out.step():
                out.write("x", i)
        out.begin_step()
        out.write("x", 3)
        out.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    """
    assert run(code, path, check=False).returncode == -signal.SIGKILL
    seen = []
    with sw.open(path) as ds, pytest.raises(sw.WriterGoneError):
        for step in ds.follow(timeout=TIMEOUT):
            seen.append(step["x"][()])
    assert seen == [0, 1, 2]


def test_a_restart_behind_the_reader_is_reported(path):
    with sw.open(path, "w") as out:
        for i in range(3):
            add_step(out, i)
    with sw.open(path) as ds, sw.open(path, "a", restart_at=1) as out:
        for i in range(3):
            add_step(out, -i)
        with refused(sw.RewoundError):
            ds.wait(3, timeout=TIMEOUT)


@pytest.mark.parametrize("wait", ["ds.wait(0)", "sw.open(path + '.later', timeout=float('inf'))"])
def test_ctrl_c_ends_a_wait(path, wait):
    code = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ds = sw.open(path)
        threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT)).start()
        {wait}
    """
    with sw.open(path, "w"), started(code, path) as process:
        assert "KeyboardInterrupt" in process.communicate(timeout=TIMEOUT)[1]


def test_closing_the_reader_ends_another_threads_wait(path):
    with sw.open(path, "w"), sw.open(path) as ds, ThreadPoolExecutor() as pool:
        waiting = pool.submit(ds.wait, 0, TIMEOUT)
        with pytest.raises(sw.TimedOutError):
            ds.wait(0, 0.05)
        ds.close()
        assert isinstance(waiting.exception(), sw.OrderError)
