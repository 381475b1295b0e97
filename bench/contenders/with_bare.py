"""Writes the samples that c/scattered.c reads."""

from contenders import Sample, Settings


class Samples:
    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None:
        with open(path, "wb") as file:
            for _, value in map(sample, range(count)):
                file.write(value.data)
