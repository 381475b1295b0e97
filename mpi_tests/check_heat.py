"""Run the heat example under one engine and compare it with the same sums done in Python."""

import argparse
import json
import struct
import subprocess
import tempfile
from pathlib import Path

ROWS, COLUMNS, STEPS = 23, 17, 4


def iterate(plate):
    result = [row[:] for row in plate]
    for y in range(1, ROWS + 1):
        above, row, below = plate[y - 1 : y + 2]
        for x in range(1, COLUMNS + 1):
            result[y][x] += 0.125 * (above[x] + below[x] + row[x - 1] + row[x + 1] - 4 * row[x])
    return result


def expected_report():
    plate = [[280.0 if y else 400.0] * (COLUMNS + 2) for y in range(ROWS + 2)]
    lines = ["Heat in a plate"]
    for step in range(STEPS):
        for _ in range(20):
            plate = iterate(plate)
        values = [value for row in plate[1:-1] for value in row[1:-1]]
        bits = struct.unpack(f"{len(values)}Q", struct.pack(f"{len(values)}d", *values))
        checksum = sum(word * (2 * place + 1) for place, word in enumerate(bits)) % 2**64
        lines.append(
            f"step {step}: checksum {checksum:016x}, mean {sum(values) / len(values):.3f}, "
            f"from {min(values):.3f} to {max(values):.3f} K"
        )
    return lines


def check(given, folder):
    dataset, config = folder / "plate.sw", folder / "io.json"
    size = [f"--rows={ROWS}", f"--columns={COLUMNS}"]

    def launch(ranks, program, *options):
        command = [given.mpirun, "-n", str(ranks), program, *options, dataset, config]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120)
        return done.stdout.splitlines()

    def configure(**settings):
        print(settings, flush=True)
        config.write_text(json.dumps(json.loads(given.config.read_text()) | settings))

    expected = expected_report()
    if json.loads(given.config.read_text()).get("engine") == "stream":
        reader = [":", "-n", "2", given.heat_read]
        for engine in ("stream", "flush"):
            configure(engine=engine)
            said = launch(3, given.heat, *size, f"--steps={STEPS}", dataset, config, *reader)
            said.remove(f"{dataset}: wrote {STEPS} of its {STEPS} steps")
            assert said == expected, said
            assert dataset.exists() == (engine == "flush")
        return

    for aggregators, codec in [(1, "zlib"), (2, "zstd"), (4, "lz4")]:
        configure(aggregators=aggregators, compression=codec)
        launch(4, given.heat, *size, f"--steps={STEPS}")
        report = launch(3, given.heat_read)
        assert report == expected, report

    configure(compression="none")
    if "append" not in given.lacking:
        launch(2, given.heat, *size, "--steps=1")
        said = launch(3, given.heat, "--restart", f"--steps={STEPS}")
        assert said == [f"{dataset}: wrote {STEPS - 1} of its {STEPS} steps"], said
        report = launch(1, given.heat_read)
        assert report == expected, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mpirun")
    parser.add_argument("heat")
    parser.add_argument("heat_read")
    parser.add_argument("config", type=Path)
    parser.add_argument("lacking", nargs="*")
    with tempfile.TemporaryDirectory() as folder:
        check(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
