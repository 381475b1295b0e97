"""The second reader's decoding of chunks, written from docs/format.md alone."""

import io
import struct
import zlib

import lz4.block
import numpy as np
import zstandard
from PIL import Image
from plain_fields import Cursor, UnsupportedError, require

CODECS = {
    1: lambda stored, size: zlib.decompress(stored),
    2: lambda stored, size: zstandard.decompress(stored, max_output_size=size),
    3: lambda stored, size: lz4.block.decompress(stored, uncompressed_size=size),
}
JPEG = 4
SHUFFLED, CONSTANT, PREDICTED, ROUNDED = range(4)


def expand(codec, stored, size):
    if len(stored) == size:
        return stored
    require(codec, "an uncompressed chunk has the wrong size")
    if codec not in CODECS:
        raise UnsupportedError(f"codec {codec}")
    data = CODECS[codec](stored, size)
    require(len(data) == size, "a chunk expands to the wrong size")
    return data


def unshuffle(data, width):
    return np.frombuffer(data, "u1").reshape(width, -1).T.tobytes()


def running_sums(numbers, lag):
    padded = np.append(numbers, np.zeros(-len(numbers) % lag, numbers.dtype))
    return padded.reshape(-1, lag).cumsum(0, numbers.dtype).ravel()[: len(numbers)]


def unpredict(codec, width, fields, size):
    channels, mask, lag_count = fields.varints(3)
    lags, places = fields.varints(lag_count), size // width // channels
    require(1 <= channels <= 4 and not mask & 1 and lag_count <= 8, "a wrong prediction")
    planes = fields.repeat(Cursor.blob)
    require(len(planes) == width * channels, "a wrong number of planes")
    data = b"".join(p * places if len(p) == 1 else expand(codec, p, places) for p in planes)
    numbers = np.frombuffer(unshuffle(data, width), f"<u{width}")
    numbers = numbers >> 1 ^ -(numbers & 1) if width > 1 else numbers.copy()
    by_channel = numbers.reshape(channels, places)
    for channel in range(1, channels):
        if mask >> channel & 1:
            by_channel[channel] += by_channel[channel - 1]
    for lag in lags:
        numbers = running_sums(numbers, lag)
    return numbers.reshape(channels, places).T.tobytes()


def unround(codec, width, fields, size):
    step, levels_size = struct.unpack("<dI", fields.take(12))
    levels = np.frombuffer(by_method(codec, fields.take(levels_size), size), f"<i{width}")
    bits = (levels * np.float64(step)).astype(f"<f{width}").view(f"<u{width}")
    if not fields:
        return bits.tobytes()
    patches = np.frombuffer(by_method(codec, fields.data[fields.at :], size), bits.dtype)
    return np.where(patches, patches, bits).tobytes()


def by_method(codec, stored, size):
    method, width = divmod(stored[0], 32)
    if method == SHUFFLED:
        return unshuffle(expand(codec, stored[1:], size), width)
    if method == CONSTANT:
        require(len(stored) == 1 + width, "a constant chunk holds more than its element")
        return stored[1:] * (size // width)
    if method > ROUNDED:
        raise UnsupportedError(f"method {method}")
    return (unpredict if method == PREDICTED else unround)(codec, width, Cursor(stored[1:]), size)


def decode(codec, width, stored, size):
    if codec == JPEG:
        pixels = Image.open(io.BytesIO(stored)).tobytes()
        require(len(pixels) == size, "a JPEG has the wrong size")
        return pixels
    if len(stored) == size:
        return stored
    return (
        unshuffle(expand(codec, stored, size), width) if width else by_method(codec, stored, size)
    )
