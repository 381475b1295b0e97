"""Both readers give back random stories that today's library wrote."""

import random

import numpy as np
import pytest
from compare import check_library, check_plain_reader
from stories import TYPES, Epoch, Put, Step, Variable, first_step, joined, outcome, play, values

NAMES = ["a", "ab", "a/b", "é", "水", "z" * 300]


def random_attrs(rng, before):
    attrs = {name: value for name, value in before.items() if rng.random() < 0.9}
    for name in rng.sample(NAMES, rng.choice([0, 0, 1, 3])):
        attrs[name] = values(rng.random(), rng.choice(TYPES), rng.choice([(), (2,), (40, 2)]))
    return attrs


def random_put(rng, type, shape, local):
    count = [rng.choice([size, rng.randint(0, size)]) for size in shape]
    start = tuple(rng.randint(0, size - n) for size, n in zip(shape, count, strict=True))
    array = values(rng.random(), type, count)
    if array.size and array.dtype.kind in "iufc" and rng.random() < 0.3:  # so that it is predicted
        array = (np.indices(count).sum(0) * 3 % 100).astype(array.dtype)
    elif array.size and rng.random() < 0.5:  # so that it can be compressed
        array = array.ravel()[[0, -1]].repeat([array.size - 1, 1]).reshape(count)
    return Put(array, None if local else start)


def random_variable(rng):
    type, local = rng.choice(TYPES), rng.random() < 0.2
    shape, count = tuple(rng.randint(0, 6) for _ in range(rng.randint(0, 4))), rng.randint(1, 3)
    if rng.random() < 0.05:
        shape = (rng.randint(1, 3000 if type in ("string", "bytes") else 100_000),)
    elif rng.random() < 0.15:
        shape = tuple(rng.randint(1, 20) for _ in range(rng.randint(2, 3)))
    elif rng.random() < 0.03:
        count = 150
    puts = [random_put(rng, type, shape, local) for _ in range(count)]
    fill = values(rng.random(), type, ())[()] if not local and rng.random() < 0.5 else None
    return Variable(type, None if local else shape, puts, fill, random_attrs(rng, {}))


def random_rows(rng):
    type, shape = rng.choice(TYPES), [rng.randint(0, 3) for _ in range(rng.randint(0, 2))]
    counts = [rng.randint(0, 4) for _ in range(rng.choice([1, 2, 3, 3, 200]))]
    return joined(type, [(0, values(rng.random(), type, (n, *shape))) for n in counts])


def random_params(rng):
    codec = rng.choice(["none", "zlib", "zstd", "lz4"])
    return {
        "compression": {
            "codec": codec,
            "shuffle": rng.random() < 0.7,
            "predict": rng.random() < 0.7,
            "chunk_size": rng.choice(["auto", "1KiB"]),
        },
        "commit_every": rng.choice([1, 1, 3]),
        "async": rng.random() < 0.2,
        **rng.choice([{"engine": "hold"}, {"buffer_size": "4KiB"}, {}]),
    }


def random_story(rng):
    story, attrs, names = [], {}, []
    segment_size, joins = rng.choice([None, 4096, 20480]), rng.random() < 0.5
    for _ in range(rng.randint(1, 5)):
        epoch = Epoch([], {**random_params(rng), "max_shard_size": segment_size})
        if story and rng.random() < 0.4:
            first = first_step(story)
            epoch.params["restart_at"] = rng.randint(first and first + 1, len(outcome(story)[0]))
        if segment_size and rng.random() < 0.4:
            epoch.params["retain_steps"] = rng.randint(1, 4)
        for _ in range(rng.randint(1, 5)):
            attrs = random_attrs(rng, attrs)
            names = names if rng.random() < 0.4 else rng.sample(NAMES, rng.randint(0, 4))
            variables = {name: random_variable(rng) for name in names}
            # In every step, as a name whose steps have all been dropped may start again at row 0.
            epoch.steps.append(
                Step(variables | ({"rows": random_rows(rng)} if joins else {}), attrs)
            )
        if rng.random() < 0.3:
            epoch.last_attrs = random_attrs(rng, attrs)
        story.append(epoch)
    return story


@pytest.mark.parametrize("seed", range(40))
def test_both_readers_give_back_a_random_story(seed, tmp_path):
    path, story = tmp_path / "run.sw", random_story(random.Random(seed))
    play(path, story)
    check_plain_reader(path, story)
    check_library(path, story)


def test_both_readers_give_long_doubles_back(tmp_path):
    thirds = np.arange(1, 7, dtype=np.longdouble).reshape(2, 3) / 3
    variables = {
        name: Variable(array.dtype, (2, 3), [Put(array[:1], (0, 0))], array[1, 0], {"all": array})
        for name, array in {"real": thirds, "complex": thirds + 1j / thirds}.items()
    }
    story = [Epoch([Step(variables)])]
    play(tmp_path / "long.sw", story)
    check_plain_reader(tmp_path / "long.sw", story)
    check_library(tmp_path / "long.sw", story)
