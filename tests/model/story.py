"""A dataset's life, made up from a seed: its writers in turn, and what each should leave."""

from __future__ import annotations

from random import Random
from typing import Any, NamedTuple

from calls import Author, Call
from contents import Contents
from writer_model import WriterModel, copy_of, cut_back

MOST_RANKS = 4
NAMES = ("T", "U", "mesh", "mesh/x", "温度", "a//b", "%2Ft", "rows", "rows", "n" * 300)
CODECS = ("none", "zlib", "zstd", "lz4")


class Session(NamedTuple):
    """One writer."""

    mode: str
    ranks: int
    params: dict[str, Any]
    calls: list[Call]
    expected: Contents


class Story(NamedTuple):
    file: str
    sessions: list[Session]


def random_compression(random: Random) -> dict[str, Any]:
    codec = random.choice(CODECS)
    return {"codec": codec, "level": random.choice([1, 4]), "shuffle": random.random() < 0.7}


def random_params(random: Random, is_hdf5: bool, segment: int | None) -> dict[str, Any]:
    engine = "hdf5" if is_hdf5 else random.choice(["flush", "flush", "hold"])
    params = {
        "engine": engine,
        "aggregators": random.choice(["auto", 1, 2, 3]),
        "buffer_size": None if engine == "hold" else random.choice([None, "1KiB", "64KiB"]),
        "sync": random.choice(["none", "none", "none", "close", "close", "step"]),
        "async": random.random() < 0.25,
        "commit_every": random.choice([1, 1, 1, 2, 5]),
        "compression": random.choice([None, random_compression(random)]),
        "variables": random.choice([None, None, {"mesh*": {"compression": "zstd"}}]),
        "max_shard_size": segment,
        "retain_steps": random.choice(["all", 1, 2, 4]) if segment else None,
    }
    return {key: value for key, value in params.items() if value is not None}


def write_steps(author: Author, random: Random) -> tuple[int, bool]:
    """Return the number of steps that were committed, and whether any was begun."""
    committed, attempts = 0, random.choice([0, 1, 1, 2, 3, 4, 6, 9])
    author.do_other_things(8)
    for _ in range(attempts):
        author.fill_step()
        if random.random() < 0.15:
            author.cancel_step()
        else:
            author.end_step()
            committed += 1
        author.do_other_things(4)
    if random.random() < 0.2:
        author.fill_step()
    return committed, attempts > 0 or author.model.in_step


def make_story(seed: int) -> Story:
    random = Random(seed)
    is_hdf5 = random.random() < 0.3
    names = sorted(set(random.sample(NAMES, random.randint(1, 5))))
    sessions: list[Session] = []
    old, old_segment = None, None
    for _ in range(random.randint(1, 4)):
        mode = random.choice("aaaw" if old else "awx")
        segment = None if is_hdf5 else random.choice([None, None, 4096, 65536])
        contents = Contents()
        if old and mode == "a":
            contents, segment = copy_of(old), old_segment
        params = random_params(random, is_hdf5, segment)
        if contents.steps and random.random() < 0.4:
            least = contents.droppable and contents.droppable + 1
            params["restart_at"] = random.randint(least, len(contents.steps))
            if params["restart_at"] < len(contents.steps):
                contents = cut_back(contents, params["restart_at"])

        ranks = random.randint(1, MOST_RANKS)
        author = Author(random, WriterModel(contents, ranks), names)
        committed, began = write_steps(author, random)
        if committed and random.random() < 0.15:
            author.add(None, "die")
            contents = cut_back(contents, len(contents.steps))
        else:
            author.add(None, "close", author.model.in_step)
            author.model.close()
        if params.get("retain_steps", "all") != "all":
            surplus = len(contents.steps) - params["retain_steps"]
            contents.droppable = max(contents.droppable, surplus)
        if not (old and mode == "w" and began and not committed):
            old, old_segment = contents, segment
        sessions.append(Session(mode, ranks, params, author.calls, old))
    return Story("run.h5" if is_hdf5 else "run.sw", sessions)
