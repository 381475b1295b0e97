"""pack --labels, from files as spreadsheets save them."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from slides import pack, slide

import stepwell as sw
from stepwell._commands import CommandError

FILES = ("a.png", "sub/é b.png")
CLEAN = "file,label,case,age,dose,seen\na.png,tumour,007,61,0.5,true\nsub/é b.png,x y,12,,2,false\n"
LABELS = [
    {"label": "tumour", "case": "007", "age": 61, "dose": 0.5, "seen": True},
    {"label": "x y", "case": "12", "dose": 2.0, "seen": False},
]


@pytest.fixture(autouse=True)
def images():
    for name in FILES:
        Image.new("L", (4, 2)).save(slide(name))


def pack_with(text):
    Path("labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pack("--size=2", "--labels=labels.csv")


def labels_of(file):
    """They must be the same on both of its patches."""
    own = ("box", "part", "source", "stepwell.origin")
    with sw.open("out.sw") as ds:
        first, second = (
            {
                k: v if isinstance(v, str) else v.item()
                for k, v in ds[n].attrs.items()
                if k not in own
            }
            for n in ds.names(f"{file}/")
        )
    assert first == second
    return first


def test_jobs_that_share_a_file_of_labels_agree_on_its_types():
    pack_with("file,case,age\na.png,101,50\nelsewhere.svs,007,61.5\nMean,,n/a\n")
    assert typed(labels_of("a.png")) == typed({"case": "101", "age": 50.0})


def typed(labels):
    return {name: (type(value), value) for name, value in labels.items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t").replace("true", "TRUE"),
        '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
        "Cases,,,,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n\n").replace(",,2", ",NA,2"),
        CLEAN.replace("sub/é", ".\\sub\\e\u0301"),
        CLEAN.replace("sub/", "").replace(".png", ""),
        CLEAN + CLEAN.split("\n")[1],
    ],
)
def test_every_spelling_gives_the_same_labels(text, capsys):
    assert pack_with(text) == 0
    assert [typed(labels_of(file)) for file in FILES] == list(map(typed, LABELS))
    assert capsys.readouterr() == ("4 patches from 2 files\n", "")


def test_a_table_from_pandas_keeps_its_values():
    rows = {
        "note": ['a, "b";\nc', "=1+1"],
        "slide": FILES,
        "id": [2**53 + 1, -3],
        "long": ["1" * 30, "2"],
        "code": ["1E5", "2E3"],
        "size": [1.234, 1e-7],
    }
    assert pack_with(pd.DataFrame(rows).to_csv()) == 0
    for number, file in enumerate(rows.pop("slide")):
        assert typed(labels_of(file)) == typed({key: it[number] for key, it in rows.items()})


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3.10", "3.1"], None),
        (["3", "3.0"], None),
        (["0.1", "0.10000000000000000001"], None),
        (["true", "TRUE"], None),
        (["3.10", "2", "3.1"], None),
        (["1.50", "3", "2.25"], [1.5, 3.0]),
        (["1.50", "1.50"], [1.5, 1.5]),
    ],
)
def test_cells_that_differ_never_become_one_value(cells, values):
    rows = (f"{file},{cell}\n" for file, cell in zip((*FILES, "later.png"), cells, strict=False))
    assert pack_with("file,code\n" + "".join(rows)) == 0
    assert [labels_of(file)["code"] for file in FILES] == (values or cells[:2])


def test_labels_for_a_dataset_without_them_point_to_set_attrs():
    assert pack("--size=2") == 0
    with pytest.raises(CommandError, match=r"begun with no --labels.*set_attrs"):
        pack_with(CLEAN)


def test_a_workbook_is_to_be_saved_as_csv():
    with zipfile.ZipFile("cases.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(CommandError, match=r"workbook.*save it as CSV"):
        pack("--labels=cases.xlsx")


def test_rows_and_files_without_a_match_are_reported(capsys):
    assert pack_with("file,label\na.png,1\nc.png,2\n") == 0
    assert [labels_of(file) for file in FILES] == [{"label": 1}, {}]
    told = capsys.readouterr()
    assert told.out.endswith("; 1 file without a row of labels; 1 row of labels without a file\n")
    assert 'line 3: no image is named "c.png"' in told.err
    assert '"sub/é b.png" has no row' in told.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row names one of the images"),
        ("file,label\nz.png,1\n", 'line 2 starts with "z.png", and .* like "a.png,tumour"'),
        ("label;file\n1;s/a.png\n", 'line 2 has "s/a.png", where "a.png" is expected'),
        ("file,label\nC:\\s\\a.png,1\n", 'line 2 has "C:.*a.png", where "a.png" is expected'),
        ("a.png,tumour\n", "line 1: a row of column names must come first"),
        ("file,label\na.png,1\na.png,2\n", 'line 3: "a.png" has other labels in line 2'),
        ("file,box\na.png,1\n", 'the name "box" is taken'),
        ("file,x,x\na.png,1,2\n", 'the name "x" is taken'),
        ("file,dose\na.png,0,5\n", 'line 2: "5" is in a column without a name'),
        ("file;cells\na.png;1.234\n", "may be thousands or a fraction"),
        ('file,label\na.png,"open\nb.png,2\n', "it is not CSV"),
        ("file,label\na.png,é\n".encode("cp1252"), "save it as CSV UTF-8"),
        ("file,label\na.png,1\né b.png,2\n", "give its whole path"),
    ],
)
def test_a_doubtful_file_is_refused_before_anything_is_written(text, cause):
    Image.new("L", (4, 2)).save(slide("other/é b.png"))
    with pytest.raises(CommandError, match=cause):
        pack_with(text)
    assert not Path("out.sw").exists()


def test_a_later_run_needs_the_same_columns_and_keeps_a_files_labels(capsys):
    assert pack_with("file,label,age\na.png,x,1\nsub/é b.png,y,2\n") == 0
    sw.open("out.sw", "a", restart_at=1).close()
    with pytest.raises(CommandError, match="begun with --labels"):
        pack()
    for text in ("file,label\na.png,x\n", "file,label,age\na.png,x,1.5\n"):
        with pytest.raises(
            CommandError, match=r'begun with the labels "label" \(text\), "age" \(int'
        ):
            pack_with(text)
    assert pack_with("file,label,age\na.png,3,1\nsub/é b.png,4,2\n") == 0
    assert '"a.png" keeps its earlier labels' in capsys.readouterr().err
    assert [labels_of(file)["label"] for file in FILES] == ["x", "4"]
