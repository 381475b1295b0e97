"""Errors are sw.Error and a built-in, carry their cause, and cross process boundaries."""

import errno
import pickle

import numpy as np
import pytest
from support import refused, run

import stepwell as sw

KINDS = [getattr(sw, name) for name in sw.__all__ if name.endswith("Error")]


def assert_pickles(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.rank) == (type(error), str(error), error.rank)
    assert getattr(copy, "errno", None) == getattr(error, "errno", None)


@pytest.mark.parametrize("kind", KINDS)
def test_each_error_is_a_builtin_too_and_pickles(kind):
    error = kind("it's a 'message'")
    error.rank = 3
    assert isinstance(error, sw.Error) and str(error) == "it's a 'message'"
    builtins = {base for base in kind.__mro__ if base.__module__ == "builtins"}
    assert kind is sw.Error or builtins > {Exception, BaseException, object}
    assert_pickles(error)


def test_a_missing_dataset_is_file_not_found(path):
    with refused(FileNotFoundError, "run.sw") as caught:
        sw.open(path)
    assert caught.value.errno == errno.ENOENT
    assert_pickles(caught.value)


def test_a_system_error_is_the_builtin_for_its_errno(tmp_path):
    (tmp_path / "file").touch()
    with refused(NotADirectoryError) as caught:
        sw.open(tmp_path / "file" / "sub" / "run.sw", "w")
    assert caught.value.errno == errno.ENOTDIR
    assert_pickles(caught.value)


def test_a_file_size_limit_gives_errno_and_keeps_earlier_steps(path, engine):
    code = """
        import resource
        sys.excepthook = lambda _, error, __: print(isinstance(error, sw.Error), error.errno)
        with sw.open(path, "w", engine=sys.argv[2]) as out:
            with out.step():
                out.write("v", 1)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
            with out.step():
                out.write("v", np.zeros(1 << 19))
    """
    result = run(code, path, engine, check=False)
    assert result.stdout.split() == ["True", str(errno.EFBIG)]
    with sw.open(path) as ds:
        assert ds["v"][:].tolist() == [1]


def test_a_flipped_bit_is_a_corrupt_error_for_that_step_alone(path):
    values = np.random.default_rng(0).random((2, 10_000))
    with sw.open(path, "w") as out:
        for value in values:
            with out.step():
                out.write("v", value)
    shard = max(
        (file for file in path.rglob("*") if file.is_file()), key=lambda f: f.stat().st_size
    )
    data = bytearray(shard.read_bytes())
    data[data.index(values[1, 5000].tobytes())] ^= 1
    shard.write_bytes(data)
    with sw.open(path) as ds:
        assert np.array_equal(ds["v"][0], values[0])
        with refused(sw.CorruptError, "step 1", '"v"'):
            ds["v"][:]
