"""Trees in xarray, and the netCDF and Zarr outputs of convert, as their own libraries read them."""

import os
import stat

import numpy as np
import pytest
from viewing import convert, export, write

from stepwell import _pieces
from stepwell._commands import CommandError

xr = pytest.importorskip("xarray", minversion="2024.10")
zarr = pytest.importorskip("zarr", minversion="3")
netCDF4 = pytest.importorskip("netCDF4")

FIELDS = np.random.default_rng(5).normal(size=(6, 3, 4))
TIMES = np.arange(6) / 4


@pytest.fixture(params=["nc", "zarr"])
def kind(request):
    return request.param


def along(dims, value, **attrs):
    return {"value": value, "dims": dims, "attrs": attrs}


def write_run(path, **params):
    """The sea shares the root's x, and the air has one of its own."""
    steps = [
        {
            "time": {"value": time, "attrs": {"long_name": "age"}},
            "sea/T": along(("y", "x"), field, units="K"),
            "air/high/p": along("x", field[0, :2]),
        }
        for time, field in zip(TIMES, FIELDS, strict=True)
    ]
    steps[0] |= {"x": along("x", np.arange(4) / 2), "air/x": along("x", np.array([7, 9]))}
    for step in (1, 2, 5):
        steps[step]["energy"] = 10.0 * step
    write(path, *steps, attrs={"title": "θ <run>", "size": np.array([3, 4])}, **params)


def opened(target, **options):
    with xr.open_datatree(target, **options) as tree:
        return tree.load()


def raw(target, name):
    """The values and the attributes, without xarray."""
    if target.suffix == ".zarr":
        array = zarr.open_array(target / name, mode="r")
        return array[...], dict(array.attrs)
    with netCDF4.Dataset(target) as file:
        file.set_auto_maskandscale(False)
        return file[name][...], file[name].__dict__


def test_a_dataset_opens_as_a_tree(path, engine):
    write_run(path, engine=engine)
    tree = opened(path, engine="stepwell")
    assert sorted(tree.groups) == ["/", "/air", "/air/high", "/sea"]
    assert tree.attrs["title"] == "θ <run>"
    assert tree["sea/T"].dims == ("step", "y", "x")
    assert tree["sea/T"].sel(step=4, x=1.0).values.tolist() == FIELDS[4, :, 2].tolist()
    assert tree["air/high/p"].sel(x_=9).values.tolist() == FIELDS[:, 0, 1].tolist()
    assert tree["energy"].step_energy.values.tolist() == [1, 2, 5]


def test_a_tree_takes_the_choices_and_brings_coordinates_from_further_out(path):
    write_run(path)
    tree = opened(path, variables="sea/*", steps=slice(2, 4))
    assert sorted(tree.groups) == ["/", "/sea"] and not tree.data_vars
    assert tree["sea/T"].sel(x=0.5).values.tolist() == FIELDS[2:4, :, 1].tolist()
    groups = xr.open_groups(path, drop_variables="air/high/p")
    assert groups["/sea"]["T"].values.tolist() == FIELDS.tolist() and "/air/high" not in groups
    groups["/"].close()


def test_groups_share_a_dimension_only_if_its_coordinates_are_the_same(path):
    step = {"a/x": along("x", np.array([1, 2])), "b/x": along("x", np.array([1, 3]))}
    write(path, {"/" + name: value for name, value in {"x": step["a/x"], **step}.items()})
    tree = opened(path)
    assert tree["a"].x.values.tolist() == [1, 2] and tree["b"].x_.values.tolist() == [1, 3]


def test_names_that_are_no_paths_are_left_out_of_a_tree(path):
    write(path, {"a": 1, "a/b": 2, "c//d": 3, "../e": 4, "f/": 5})
    with pytest.warns(RuntimeWarning, match='"a": its name is also that of a group'):
        tree = opened(path)
    assert tree["a/b"].values.tolist() == [2] and len(tree.attrs["stepwell.left_out"]) == 4


def test_trees_of_one_path_at_different_times_have_different_dask_keys(path):
    pytest.importorskip("dask")
    keys = []
    for value in (1, 2):
        write(path, {"a/T": np.full(3, value)})
        os.utime(path, (0, 0))
        with xr.open_datatree(path, chunks={}) as tree:
            assert tree["a/T"].sum().compute() == 3 * value
            keys.append(tree["a/T"].data.name)
    assert keys[0] != keys[1]


def test_an_export_has_a_time_axis_named_dimensions_and_groups(path, kind, monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE_BYTES", 40)
    write_run(path)
    target = export(path, kind)
    values, attrs = raw(target, "sea/T")
    assert values.tobytes() == FIELDS.tobytes() and attrs["units"] == "K"
    tree = opened(target)
    assert tree.attrs["title"] == "θ <run>" and list(tree.attrs["size"]) == [3, 4]
    assert tree["sea/T"].dims == ("time", "y", "x") and tree["time"].long_name == "age"
    assert tree["sea/T"].sel(time=0.75, x=1.0).values.tolist() == FIELDS[3, :, 2].tolist()
    assert tree["sea/T"].step.values.tolist() == list(range(6))
    assert tree["air/high/p"].sel(x_=9).values.tolist() == FIELDS[:, 0, 1].tolist()
    assert tree["energy"].sel(time_energy=1.25) == 50


def test_picked_names_and_steps_bring_their_times_and_coordinates(path, kind):
    write_run(path)
    field = opened(export(path, kind, "sea/T", step=[1, [3, 5, None]]))["sea/T"]
    assert field.values.tolist() == FIELDS[[1, 3, 4]].tolist()
    assert field.time.values.tolist() == [0.25, 0.75, 1] and field.step.values.tolist() == [1, 3, 4]
    assert field.x.values.tolist() == [0, 0.5, 1, 1.5]
    with pytest.raises(CommandError, match='matches "energy"'):
        export(path, kind, "sea/T", "energy", step=[0])


def test_values_that_outlived_their_step_are_carried(path, kind):
    once = {"x": along("x", np.arange(4) / 2), "depth": along("x", FIELDS[0, 0])}
    for given in once.values():
        given["attrs"]["stepwell.keep"] = True
    steps = ({"time": t, "T": along("x", field[1])} for t, field in zip(TIMES, FIELDS, strict=True))
    write(path, once, *steps, retain_steps=2)
    tree = opened(export(path, kind))
    assert tree["T"].sel(time=TIMES[-2:], x=1).values.tolist() == FIELDS[-2:, 1, 2].tolist()
    assert tree["depth"].sel(step_depth=0).values.tolist() == FIELDS[0, 0].tolist()


def test_records_are_carried_by_field(path, kind, monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE_BYTES", 40)
    records = np.zeros((6, 3), [("v", "f8", 4), ("tag", [("id", "i2"), ("seen", "M8[s]")])])
    records["v"], records["tag"]["id"] = FIELDS, np.arange(18).reshape(6, 3)
    records["tag"]["seen"] = np.datetime64("2024-02-29")
    steps = zip(TIMES, records, strict=True)
    write(path, *({"time": t, "sea/p": along("n", row), "one": row[0]} for t, row in steps))
    tree = opened(export(path, kind))
    assert tree["sea/p.v"].dims == ("time", "n", "dim1_4")
    assert tree["sea/p.v"].values.tolist() == FIELDS.tolist()
    assert tree["one.v"].values.tolist() == FIELDS[:, 0].tolist()
    for name in ("id", "seen"):
        np.testing.assert_array_equal(tree[f"sea/p.tag.{name}"], records["tag"][name])
    write(path, {"p": records[0], "p.v": 1})
    with pytest.raises(CommandError, match=r'field "p\.v".*has that name'):
        export(path, kind)


def test_without_a_rising_time_the_axis_is_the_step(path, kind, capsys):
    write(path, *({"T": np.ones(2), "time": time} for time in (0.5, 1.5, 1.5)))
    tree = opened(export(path, kind))
    assert tree["T"].dims == ("step", "dim0_2") and tree["time"].values.tolist() == [0.5, 1.5, 1.5]
    assert "no time axis" in capsys.readouterr().err


def test_a_refused_name_does_not_take_others_in_its_steps_with_it(path, kind):
    write(path, {"T": 1, "a\\\n": 2, "b": 3}, {"T": 4})
    assert opened(export(path, kind, allow_loss=True))["b"].values.tolist() == [3]


def test_types_and_cf_attributes_read_back_as_from_the_dataset(path, kind):
    step = {code: np.arange(3).astype(code) for code in "bool i1 u1 i2 u4 i8 u8 f2 f4".split()}  # noqa: SIM905
    step |= {
        "most": np.uint64(2**64 - 3),
        "text": np.array(["", "θ\n", "x" * 70_000], object),
        "word": "one",
        "empty": np.zeros((0, 2)),
        "when": np.array(["2024-02-29T12:00", "NaT"], "datetime64[s]"),
        "span": np.array([5, "NaT"], "timedelta64[ms]"),
        "packed": along("n", np.array([4, -1], "i2"), scale_factor=0.5, _FillValue=-1),
        "filled": {"value": np.ones(1), "shape": (2,), "start": (0,), "fill": 7.0},
        "noted": along("n", np.zeros(2), flags=np.array(["a", "b"], object), big=np.uint64(2**63)),
        "time": np.datetime64("2024-01-01T00:00:01"),
    }
    if kind == "zarr":
        step["wave"] = np.array([1 - 2j])
    write(path, step)
    tree, expected = opened(export(path, kind)), opened(path)
    assert tree["time"].values == expected["time"].values
    for name in step:
        np.testing.assert_array_equal(tree[name].values, expected[name].values, name)
        assert tree[name].dtype.kind == expected[name].dtype.kind or name in ("text", "word")
    assert tree["noted"].attrs == {"flags": ["a", "b"], "big": 2**63}
    assert tree["packed"].values[0, 0] == 2 and np.isnan(tree["packed"].values[0, 1])


@pytest.mark.parametrize(
    ("kinds", "name", "values", "cause"),
    [
        ("nc zarr", "bad", [np.ones(2), np.ones(3)], "shape"),
        ("nc zarr", "bad", [{"value": np.ones(2), "local": True}], "local"),
        ("nc zarr", "bad", [np.zeros(2, [("a", "g")])], "no type"),
        ("nc zarr", "bad", [b"bytes"], 'no type "bytes"'),
        ("nc zarr", "bad", [np.datetime64("2024-02")], "datetime64"),
        ("nc zarr", "bad", [{"value": np.ones(1), "shape": (2,), "start": (0,)}], "gaps"),
        ("nc zarr", "bad", [{"value": [1.0], "shape": (10**12,), "fill": 0.0}], "sparse"),
        ("nc zarr", "../bad", [1], "only dots"),
        ("nc zarr", ".zattrs/bad", [1], "does not allow the name"),
        ("nc", "bad", [1j], "complex"),
        ("nc", "bad", ["a\0b"], "NUL"),
        ("nc", "bad ", [1], "does not allow the name"),
    ],
)
def test_a_variable_that_cannot_be_held_is_named(path, capsys, kinds, name, values, cause):
    write(path, *({"T": np.arange(2), name: value} for value in values))
    for kind in kinds.split():
        with pytest.raises(CommandError, match=f"variable .*bad.*{cause}.*--allow-loss"):
            export(path, kind)
        tree = opened(export(path, kind, allow_loss=True))
        assert "left out" in capsys.readouterr().err
        assert list(tree.data_vars) == ["T"] and tree.groups == ("/",)


@pytest.mark.parametrize(
    "attrs",
    [[{"bad": 1j}], [{"bad": b"x"}], [{"_FillValue": 0.5}], [{"bad": 1}, {"bad": 2}]],
)
def test_an_attribute_that_cannot_be_held_is_named(path, kind, attrs):
    write(path, *({"T": {"value": np.arange(2), "attrs": given | {"kept": 1}}} for given in attrs))
    with pytest.raises(CommandError, match=f"attribute.*{min(attrs[0])}"):
        export(path, kind)
    assert opened(export(path, kind, allow_loss=True))["T"].attrs == {"kept": 1}


def test_the_command_writes_netcdf_under_any_name(path):
    write_run(path)
    convert(path, path.with_name("out"), "sea/T", "--format", "netcdf", "--step", "-1")
    with netCDF4.Dataset(path.with_name("out")) as file:
        assert file["sea/T"][...].tolist() == FIELDS[-1:].tolist()
        assert file["sea/T"].get_dims()[-1].group()["x"][...].tolist() == [0, 0.5, 1, 1.5]


def test_force_replaces_a_zarr_store_with_its_permissions_but_no_other_folder(path):
    write_run(path)
    target = path.with_name("out.zarr")
    zarr.create_group(target).create_array("old", data=np.ones(2))
    (target / "notes").mkdir()
    assert "--force" in convert(path, target, status=1)
    assert '"notes" is no part' in convert(path, target, "--force", status=1)
    (target / "notes").rmdir()
    (target / "zarr.json").chmod(0o600)
    target.chmod(0o700)
    convert(path, target, "--force")
    assert raw(target, "sea/T")[0].tolist() == FIELDS.tolist() and not (target / "old").exists()
    assert {stat.S_IMODE(file.stat().st_mode) for file in target.rglob("*")} == {0o600, 0o700}
    assert sorted(os.listdir(path.parent)) == ["out.zarr", "run.sw"]
