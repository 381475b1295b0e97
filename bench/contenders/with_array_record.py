"""ArrayRecord, for samples by number, uncompressed and set up for random access."""

import numpy as np
from array_record.python.array_record_module import ArrayRecordReader, ArrayRecordWriter

from contenders import Array, Sample, Settings


class Samples:
    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None:
        writer = ArrayRecordWriter(path, "group_size:1,uncompressed")
        for _, value in map(sample, range(count)):
            writer.write(value.tobytes())
        writer.close()

    def __init__(self, path: str, settings: Settings) -> None:
        self.reader = ArrayRecordReader(
            path, "readahead_buffer_size:0", file_reader_buffer_size=32 << 10
        )

    def read(self, numbers: list[int], names: list[str], out: Array) -> Array:
        for row, record in zip(out.reshape(len(out), -1), self.reader.read(numbers), strict=True):
            row[:] = np.frombuffer(record, out.dtype)
        return out
