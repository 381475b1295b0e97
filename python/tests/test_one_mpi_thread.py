"""An exception on one rank, where MPI allows no second thread to finish its collective call."""

import pytest
from test_mpi import mpirun, pytestmark  # noqa: F401

import stepwell as sw

HASTE = """
        from stepwell._deferral import DeferredCalls
        DeferredCalls.grace = 0.1
"""


def job(code, path, level="funneled", ranks=2, **options):
    return mpirun(ranks, HASTE + code, path, env={"MPI4PY_RC_THREAD_LEVEL": level}, **options)


@pytest.mark.parametrize(
    ("level", "kind", "in_step"),
    [
        ("funneled", "KeyError", True),
        ("single", "KeyError", False),
        ("serialized", "SystemExit", True),
    ],
)
def test_the_job_ends_although_the_others_are_in_a_barrier(path, level, kind, in_step):
    code = f"""
        with create() as out:
            with out.step():
                out.write("x", 1)
            with out.step() if {in_step} else open(os.devnull):
                if rank == 1:
                    raise {kind}("the real " + "cause")
                comm.Barrier()
    """
    result = job(code, path, level, check=False)
    assert result.returncode != 0 and "the real cause" in result.stderr
    assert sw.open(path)["x"][:].tolist() == [1]


def test_a_caught_exception_cancels_only_its_step_wherever_the_others_are(path):
    code = """
        def attempt(leaving, others_wait_for_it, late):
            try:
                with out.step():
                    out.write("lost", 1)
                    if rank == leaving:
                        time.sleep(0.2 * (not late))
                        raise ZeroDivisionError("boom")
                    if others_wait_for_it:
                        comm.recv(source=leaving)
                    time.sleep(0.3 * late)
            except ZeroDivisionError:
                assert not out.in_step
                out.attrs[f"failed {out.step_index}"] = rank
                for other in set(range(ranks)) - {rank} if others_wait_for_it else ():
                    comm.send("caught", other)
                raise

        with create() as out:
            for case in [(1, False, False), (1, False, True), (0, False, True), (2, True, False)]:
                errors = errors_of(lambda: attempt(*case))
                assert isinstance(errors.pop(case[0]), ZeroDivisionError)
                for error in errors:
                    assert isinstance(error, sw.CancelledError), error
                    assert error.rank == case[0] and "ZeroDivisionError: boom" in str(error)
                with out.step():
                    out.write("kept", out.step_index)
                out.sync()
    """
    job(code, path, ranks=3)
    with sw.open(path) as ds:
        assert (list(ds), ds["kept"][:].tolist(), ds.info.closed) == (["kept"], [0, 1, 2, 3], True)
        assert ds.attrs == {"failed 0": 1, "failed 1": 1, "failed 2": 0, "failed 3": 2}


def test_a_writer_that_the_ranks_leave_far_apart_is_closed_before_the_next_open_or_exit(path):
    code = """
        def session(in_step):
            with create("a") as out:
                with out.step():
                    out.write("x", out.step_index)
                with out.step() if in_step else open(os.devnull):
                    if rank == 1:
                        raise ZeroDivisionError
                    time.sleep(0.4)

        for in_step in (True, False, True):
            errors = errors_of(lambda: session(in_step))
            assert list(map(type, errors)) == [sw.CancelledError, ZeroDivisionError], errors
    """
    job(code, path)
    with sw.open(path) as ds:
        assert (ds["x"][:].tolist(), ds.info.closed) == ([0, 1, 2], True)


def test_a_rank_that_closes_early_fails_the_others_step(path):
    code = """
        def step():
            with out.step():
                out.write("x", 1)

        out = create()
        step()
        errors = errors_of(out.close if rank else step)
        assert isinstance(errors[0], sw.MismatchError), errors
        errors_of(out.close)
    """
    job(code, path)
    assert len(sw.open(path).steps) == 1
