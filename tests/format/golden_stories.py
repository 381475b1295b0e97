"""What the datasets in golden/ hold. A story whose dataset is committed must never change."""

from pathlib import Path

import ml_dtypes
import numpy as np
from stories import TYPES, Epoch, Put, Step, Variable, joined, random_variable, values, whole

GOLDEN = Path(__file__).parent / "golden"
RANKS = 4
CODECS = ["zlib", "zstd", "lz4"]


def each_type():
    variables = {}
    for type in TYPES:
        variables[f"array/{type}"] = random_variable(type, type, (3, 5))
        variables[f"scalar/{type}"] = random_variable((type, 0), type, ())
    return variables


def types():
    fills = {}
    for type in TYPES:
        put = Put(values((type, 1), type, (2,)), (1,))
        fills[type] = Variable(type, (5,), [put], fill=values((type, 2), type, ())[()])
    squares = [Put(values(i, "int16", (3, 3)), (i, i)) for i in (0, 2, 1)]
    local = [Put(values(rows, "float32", (rows, 3)), None) for rows in (4, 0, 1)]
    shapes = {
        "32 dimensions": random_variable(32, "uint8", (2, *[1] * 29, 3, 2)),
        "empty": random_variable(0, "float64", (4, 0)),
        "gap": Variable("int8", (4,), [Put(values(1, "int8", (3,)), (0,))]),
        "local": Variable("float32", None, local),
        "only NaN": whole(np.full(3, np.nan)),
        "extremes": whole(np.array([-(2**63), 2**63 - 1])),
        "overlap": Variable("int16", (5, 5), squares, fill=np.int16(-1)),
        "größe 水/🌊": whole(np.array([-np.inf, np.inf], "f4")),
        "n" * 4096: whole(np.array(2**64 - 1, "u8")),
    }
    return [Epoch([Step(each_type()), Step(fills), Step({}), Step(shapes)])]


def ramp(count, type):
    return (np.arange(count) // 4099 * 257).astype(type)


def codecs():
    variables = {"none": whole(ramp(5000, "i4"))}
    params = {}
    for codec in CODECS:
        for name, shuffle in {f"{codec}/plain": False, f"{codec}/shuffled": True}.items():
            variables[name] = whole(ramp(70_000, "i4"))
            params[name] = {"compression": {"codec": codec, "shuffle": shuffle}}
        variables[f"{codec}+complex"] = whole(ramp(5000, "c16"))
        variables[f"{codec}+noise"] = random_variable(codec, "uint32", (100,))
        texts = np.array(["water", "", "水"] * 100, object)
        variables[f"{codec}+text"] = Variable("string", (300,), [Put(texts, (0,))])
        params[f"{codec}+*"] = {"compression": codec}
    variables["zstd+extents"] = whole(ramp(1_100_000, "i8"))
    return [Epoch([Step(variables)], {"variables": params})]


def ranks():
    def step(seed):
        def puts(shape, start, of=range(RANKS)):
            return [Put(values((seed, r), "int32", shape(r)), start(r), r) for r in of]

        rows = puts(lambda r: (2, 3), lambda r: (2 * r, 0))
        overlap = puts(lambda r: (3,), lambda r: (RANKS - 1 - r,))
        variables = {
            "rows": Variable("int32", (2 * RANKS, 3), rows, attrs={"units": "K"}),
            "overlap": Variable("int32", (RANKS + 2,), overlap),
            "local": Variable("int32", None, puts(lambda r: (r,), lambda r: None)),
            "last rank": Variable("int32", (2,), puts(lambda r: (2,), lambda r: (0,), [RANKS - 1])),
        }
        return Step(variables, {"title": "ranks"})

    return [Epoch([step(0), step(1)], {"aggregators": 2}), Epoch([step(2)], {"aggregators": 3})]


def groups():
    # Many axes make long items, so that few blocks fill many pages.
    cells = [Put(values(i, "int8", (1,) * 32), (i, *[0] * 31)) for i in range(1500)]
    local = [Put(values(i, "float32", (i % 3,)), None) for i in range(200)]
    variables = {
        "deep": Variable("int8", (1500, *[1] * 31), cells),
        "local": Variable("float32", None, local),
    }
    return [Epoch([Step(variables)])]


def tiles():
    places = [divmod(7 * i % 30, 6) for i in range(30)]
    puts = [Put(values(i, "int16", (2, 3)), (2 * y, 3 * x)) for i, (y, x) in enumerate(places)]
    variables = {
        "tiled": Variable("int16", (10, 18), puts),
        "one twice": Variable("int16", (10, 18), [*puts[1:], Put(puts[0].values, puts[1].start)]),
    }
    return [Epoch([Step(variables)])]


def attributes():
    first = {name: variable.puts[0].values for name, variable in each_type().items()}
    first["empty"] = np.zeros((0, 2), "f4")
    changed = {**first, "time": 0.5}
    removed = {name: value for name, value in changed.items() if name != "array/int8"}
    states = [first, first, changed, removed, {"only": "this"}, {}]
    steps = [Step({"x": whole(np.array(i), attrs=state)}, state) for i, state in enumerate(states)]
    return [Epoch(steps, last_attrs={"finished": True})]


def numbered_step(index, tag, more=()):
    names = ["always", f"third/{index % 3}", f"once/{tag}/{index}", *more]
    variables = {name: random_variable((tag, index, name), "uint16", ()) for name in names}
    return Step(variables, {"writer": tag})


def numbered_steps(first, end, tag):
    return [numbered_step(index, tag) for index in range(first, end)]


def history():
    many = [f"{i:03}/{'long name ' * 4}" for i in range(400)]
    return [
        Epoch([numbered_step(0, "a", many), *numbered_steps(1, 10, "a")]),
        *(Epoch(numbered_steps(first, first + 2, "b")) for first in range(10, 20, 2)),
    ]


def rewound():
    # More than 256 steps, so that a key of the name index needs two bytes for one.
    return [
        Epoch([Step({})] * 250 + numbered_steps(250, 265, "a")),
        Epoch(numbered_steps(260, 263, "b"), {"restart_at": 260}),
    ]


def unclosed():
    streak = [Step({"x": whole(np.array(i))}, {"writer": "b"}) for i in range(3)]
    return [
        Epoch(numbered_steps(0, 7, "a"), {"sync": "close"}, last_attrs={"finished": True}),
        Epoch(numbered_steps(7, 9, "b") + streak),
    ]


def aside():
    return [Epoch(numbered_steps(0, 3, "a")), Epoch(numbered_steps(3, 4, "b"))]


def replacing():
    return [Epoch(numbered_steps(0, 1, "new"))]


def rows():
    def step(seed):
        def puts(type, shape, ranks):
            counts = enumerate(ranks)
            return [(r, values((seed, i), type, ((i + seed) % 3, *shape))) for i, r in counts]

        variables = {
            "text": joined("string", puts("string", (), range(RANKS)), attrs={"language": "水"}),
            "points": joined("float32", puts("float32", (2, 3), [3, 0, 3, 2])),
        }
        if seed == 1:
            variables["groups"] = joined("int16", puts("int16", (2,), [0, 1, 3] * 100))
            variables["points"] = joined("float32", [(1, values(0, "float32", (0, 2, 3)))])
        return Step(variables)

    return [
        Epoch([step(0), step(1), Step({})], {"aggregators": 2}),
        Epoch([step(2), step(3)], {"aggregators": 3}),
        Epoch([step(4)], {"restart_at": 4}),
    ]


def segments():
    # An array, an attribute record and the step index each lie across segments.
    large = Step({"x": random_variable(0, "uint8", (9000,))}, {"long": values(1, "uint8", (5000,))})
    return [
        Epoch([large] + [Step({})] * 126, {"max_shard_size": "4KiB"}),
        Epoch(numbered_steps(127, 131, "b")),
    ]


def seldom_rows():
    return joined("int8", [(0, values(0, "int8", (5,)))])


def dropped():
    def step(index):
        log = joined("uint8", [(0, values(index, "uint8", (index % 3, 40)))], attrs={"set": "once"})
        variables = {"log": log, f"once/{index}": whole(np.array(index))}
        if index in (3, 4, 255):
            variables["rare" if index == 4 else "seldom"] = seldom_rows()
        return Step(variables, {"title": "endless"})

    return [
        Epoch(list(map(step, range(250))), {"max_shard_size": "4KiB", "retain_steps": 20}),
        Epoch(list(map(step, range(250, 262))), {"max_shard_size": "4KiB", "retain_steps": 15}),
    ]


def hills(type, *shape, scale=1):
    """Smooth values, from arithmetic that is exact everywhere."""
    axes = np.indices(shape)
    heights = sum((axis + 3 * i) ** 2 // (7 + i) for i, axis in enumerate(axes))
    jitter = values(shape, "uint8", shape) // 128
    return ((heights + axes.prod(0) // 50 + jitter) * scale).astype(type)


def predicted():
    grey = hills("u1", 40, 50)
    variables = {f"{codec}/volume": whole(hills("i4", 10, 20, 30, scale=77)) for codec in CODECS}
    variables |= {
        type: whole(hills(type, 30, 35)) for type in ("i2", "u8", "f2", "f4", "c8", "c16")
    }
    variables |= {
        "colour": whole(np.stack([grey, grey + 9, hills("u1", 50, 40).T], -1)),
        "constant": whole(np.full((40, 40), 2.5)),
        "row": whole(hills("i4", 3000)),
        "noise": random_variable(0, "uint16", (40, 40)),
        "unpredicted": whole(hills("i4", 30, 35)),
        "extents": whole(np.zeros((1100, 1100), "u2")),
        "text": joined("string", [(0, values(0, "string", (1500,)))]),
    }
    rules = {f"{codec}/*": {"codec": codec, "chunk_size": "8KiB"} for codec in CODECS}
    rules["unpredicted"] = {"codec": "zstd", "chunk_size": "2KiB", "predict": False}
    rules["extents"] = "zstd"
    params = {"compression": {"codec": "zstd", "chunk_size": "2KiB"}}
    params["variables"] = {pattern: {"compression": rule} for pattern, rule in rules.items()}
    return [Epoch([Step(variables)], params)]


def levels():
    """Multiples of 0.5, which an error of 0.25 leaves as they are, and values with no level."""
    variables = {type: whole(hills(type, 30, 35, scale=-0.5)) for type in ("f2", "f4", "f8")}
    patched = hills("f4", 30, 35, scale=0.5)
    patched[3:9, 5:20], patched[20, :3] = np.nan, (np.inf, 1e30, -999.125)
    variables["patched"] = whole(patched, fill=np.float32(-999.125))
    puts = [Put(hills("f8", 70, scale=i), None) for i in range(20)]
    variables["group"] = Variable("float64", None, puts)
    return Step(variables)


def lossy():
    # JPEG at its highest quality keeps squares of one grey exactly.
    squares = hills("u1", 3, 4).repeat(16, 0).repeat(16, 1)
    images = {"grey": whole(squares[:40, :50]), "colour": whole(np.dstack([squares] * 3))}
    return [
        Epoch([levels()], {"compression": {"codec": "zstd", "error": 0.25, "chunk_size": "2KiB"}}),
        Epoch([Step(images)], {"compression": {"codec": "jpeg:100", "chunk_size": "4KiB"}}),
    ]


def lossy_hdf5():
    return [Epoch([levels()], {"engine": "hdf5", "compression": {"codec": "zlib", "error": 0.25}})]


def named_values(rows):
    """An array of each kind of named type but the long doubles, which differ between machines."""
    state = np.dtype("i1", metadata={"enum": {"off": -1, 'on "air"': 5}})
    inner = np.dtype([("t", "M8[10ms]"), ("raw", "V3"), ("n", "u2", (2,))], align=True)
    padded = {"names": ["id", "in\tner", "code"], "formats": ["i4", (inner, (2,)), "S5"]}
    padded = np.dtype({**padded, "offsets": [48, 0, 33], "itemsize": 56})
    arrays = {
        name: values(name, np.dtype(dtype), (rows,)).copy()
        for name, dtype in {
            "bfloat16": ml_dtypes.bfloat16,
            "datetime": "M8[ns]",
            "timedelta": "m8[D]",
            "enum": state,
            "padded": padded,
        }.items()
    }
    arrays["datetime"][1] = "NaT"
    texts = arrays["texts"] = np.zeros(rows, [("x", "f4"), ("word", "O"), ("wide", "U2")])
    texts["x"], texts["word"], texts["wide"] = (
        hills("f4", rows),
        values(0, "string", (rows,)),
        "é水",
    )
    lists = arrays["sequence"] = np.empty(rows, np.dtype("O", metadata={"vlen": np.dtype("i2")}))
    for i in range(rows):
        lists[i] = values(i, "int16", (i % 4,))
    return arrays


def named_step(rows):
    variables = {}
    for name, array in named_values(rows).items():
        puts = [Put(array[2:], (3,)), Put(array[:3], (0,))]
        if array.dtype.hasobject:
            variables[name] = Variable(array.dtype, (rows + 1,), puts, attrs={"first": array[:2]})
        else:
            variables[name] = Variable(
                array.dtype, (rows + 2,), puts, array[0], {"first": array[:2]}
            )
    padded = named_values(rows)["padded"]
    variables["joined"] = joined(padded.dtype, [(0, padded[:2]), (0, padded[2:5])])
    return Step(variables, {"start": np.datetime64("2001-02-03")})


def named():
    packed = {"compression": {"codec": "zstd", "chunk_size": "1KiB"}}
    return [Epoch([named_step(5)]), Epoch([named_step(150)], packed)]


def named_hdf5():
    return [Epoch([named_step(5), named_step(6)], {"engine": "hdf5"})]


def hdf5():
    rows = [Put(values(i, "float64", (2, 3)), (2 * i, 0)) for i in range(2)]
    first = {type: random_variable(type, type, (2, 3)) for type in TYPES}
    steps = [Step(first, {"title": "水"})]
    for units in "KC":
        variables = {"T": Variable("float64", (4, 3), rows, attrs={"units": units})}
        steps.append(Step(variables, {"title": "水", "units": units}))
    return [Epoch(steps, {"engine": "hdf5"})]


NATIVE = {
    f"{story.__name__}.sw": story
    for story in (
        *(types, codecs, ranks, rows, groups, attributes),
        *(history, rewound, unclosed, segments, dropped, tiles, aside, replacing),
        *(predicted, lossy, named),
    )
}
STORIES = {**NATIVE, "hdf5.h5": hdf5, "lossy.h5": lossy_hdf5, "named.h5": named_hdf5}
