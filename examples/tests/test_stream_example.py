import pytest

from programs import ROOT, run


@pytest.mark.parametrize("engine", ["stream", "flush"])
def test_the_crest_is_found_whatever_the_engine(tmp_path, engine):
    path, config = tmp_path / "wave.sw", ROOT / f"examples/params/{engine}.json"
    done = run(
        ROOT / "examples/stream/crest.py", path, config, ranks=4 if engine == "stream" else 2
    )
    assert done.returncode == 0, done.stderr
    expected = [f"step {step}: a crest of 1.0 m at column {30 * step}" for step in range(10)]
    assert done.stdout.splitlines() == expected
    assert list(tmp_path.iterdir()) == ([] if engine == "stream" else [path])
