import gzip
import json
import os
import random

import stepwell as sw
from programs import ROOT, run

PROGRAM = ROOT / "examples" / "ids" / "give_ids.py"


def records_in(path):
    """By ID: the file's name, the line's number and its text."""
    with sw.open(path) as ds:
        names = [os.fsdecode(name) for name in ds["files"].rows]
        rows = zip(ds["origin"].rows, ds["text"].rows, strict=True)
        return [(names[file], line, text) for (file, line), text in rows]


def test_every_line_gets_one_id_however_uneven_the_ranks_are(tmp_path):
    rng, expected = random.Random(1), []
    for name, count in {"a.jsonl": 3, "b.jsonl": 6000, "c.jsonl": 0, "d\udce9.NDJSON": 60}.items():
        texts = ("水" * rng.randrange(400) for _ in range(count))
        lines = [json.dumps({"text": text}, ensure_ascii=False) for text in texts]
        (tmp_path / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
        expected += [(name, place, line) for place, line in enumerate(lines, 1)]
    result = run(PROGRAM, tmp_path, tmp_path / "out.sw", ranks=3)
    assert (result.returncode, result.stdout) == (0, "6,063 IDs\n"), result.stderr
    records = records_in(tmp_path / "out.sw")
    # Rank 0 has the first and the last file, and both fit in its first batch.
    assert records == expected[:3] + expected[-60:] + expected[3:-60]
    with sw.open(tmp_path / "out.sw") as ds:
        assert len(ds["text"]) > 2 and ds["text"].rows[5000] == records[5000][2]


def test_bad_lines_and_odd_files_are_named_and_the_rest_get_ids(tmp_path):
    large = b'{"n": ' + b"9" * 5000 + b"}"
    bad = [b"{", b'{"a": "\xff"}', b"[1]", b'{"a": NaN}', b"[" * 100_000, b" " * (17 << 20) + b"{}"]
    files = {
        "bad.jsonl": b"\n".join([*bad, large]),
        "many.jsonl": b"?\n" * 25,
        "windows.jsonl": b'\xef\xbb\xbf{"a": 1}\r\n\r\n{"b": 2}',
        "packed.jsonl.gz": gzip.compress(b"{}\n"),
        "wide.jsonl": "{}\n".encode("utf-16"),
        "._hidden.jsonl": b"?",
        "notes.txt": b"?",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe\x1b.jsonl")
    result = run(PROGRAM, tmp_path, tmp_path / "out.sw", ranks=2)
    assert (result.returncode, result.stdout) == (1, "3 IDs; 34 lines or files left out\n")
    for message in [
        "'bad.jsonl', line 1: bad JSON in column 2",
        "line 2: byte 8 is not UTF-8",
        "line 3: it is not a JSON object",
        "line 4: NaN is not JSON",
        "line 5: it is nested too deeply",
        "line 6: it is longer than 16 MiB",
        "'many.jsonl': 15 more bad lines",
        "'packed.jsonl.gz': it is compressed",
        "'wide.jsonl': it is binary, UTF-16",
        r"'pipe\x1b.jsonl': it is not a regular file",
    ]:
        assert message in result.stderr
    assert sorted(records_in(tmp_path / "out.sw")) == [
        ("bad.jsonl", 7, large.decode()),
        ("windows.jsonl", 1, '{"a": 1}'),
        ("windows.jsonl", 3, '{"b": 2}'),
    ]
    assert "out.sw" in run(PROGRAM, tmp_path, tmp_path / "out.sw").stderr
    assert "no .jsonl" in run(PROGRAM, tmp_path / "out.sw", tmp_path / "other.sw").stderr
