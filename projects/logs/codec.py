"""A column of readings as bytes, without loss.

Sensors report a few decimals and change little from row to row. So a column is stored as the steps
between its values, counted in its last decimal place, which takes about a byte a value. Values
that are not short decimals are kept as float64. Either way the bytes are grouped by significance
before zstd sees them.
"""

import struct
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from projects.columns import Floats
from projects.errors import check_format

FORMAT = 1
_PLAIN, _FLOATS, _STEPS = range(3)
_HEADER = struct.Struct("<BB")  # format, scheme
_STEPS_HEADER = struct.Struct("<BBq")  # decimals, bytes a step, the number that stands for NaN
_TOO_SHORT_TO_COMPRESS = 32
_MAX_DECIMALS = 12


def encode(values: Floats) -> bytes:
    values = np.ascontiguousarray(values, dtype="<f8")
    if len(values) <= _TOO_SHORT_TO_COMPRESS:
        return _HEADER.pack(FORMAT, _PLAIN) + values.tobytes()
    missing = np.isnan(values)
    known = values[~missing] if missing.any() else values
    if (found := _as_whole_numbers(known)) is None:
        return _HEADER.pack(FORMAT, _FLOATS) + _compress(values)
    decimals, numbers = found
    floor = int(numbers.min()) - 1 if len(numbers) else 0
    if len(numbers) < len(values):
        numbers, present = np.full(len(values), floor), numbers
        numbers[~missing] = present
    steps = np.diff(numbers, prepend=floor)
    zigzag = (steps << 1) ^ (steps >> 63)
    narrow = zigzag.astype(np.min_scalar_type(zigzag.max()).newbyteorder("<"))
    header = _HEADER.pack(FORMAT, _STEPS) + _STEPS_HEADER.pack(decimals, narrow.itemsize, floor)
    return header + _compress(narrow)


def decode(blob: bytes) -> Floats:
    version, scheme = _HEADER.unpack_from(blob)
    check_format("A column of rows", version, FORMAT)
    body = blob[_HEADER.size :]
    if scheme == _PLAIN:
        return np.frombuffer(body, "<f8").copy()
    if scheme == _FLOATS:
        return _decompress(body, np.dtype("<f8"))
    decimals, width, floor = _STEPS_HEADER.unpack_from(body)
    zigzag = _decompress(body[_STEPS_HEADER.size :], np.dtype(f"<u{width}"))
    numbers = ((zigzag >> 1) ^ -(zigzag & 1)).view(f"<i{width}").astype(np.int64)
    numbers[0] += floor
    values = np.cumsum(numbers, out=numbers) / 10.0**decimals
    values[numbers == floor] = np.nan
    return values


def _as_whole_numbers(values: Floats) -> tuple[int, NDArray[np.int64]] | None:
    """The fewest decimals that give every value back exactly, and the values in that unit."""
    if not len(values):
        return 0, np.zeros(0, dtype=np.int64)
    largest = max(values.max(), -values.min())
    if largest >= 2**52:
        return None
    scales = 10.0 ** np.arange(_MAX_DECIMALS + 1)
    sample = values[:: len(values) // 64 + 1, None]
    likely = (np.rint(sample * scales) / scales == sample).all(axis=0) & (largest * scales < 2**52)
    for decimals in np.flatnonzero(likely):
        numbers = np.rint(values * scales[decimals])
        if np.array_equal(numbers / scales[decimals], values):
            return int(decimals), numbers.astype(np.int64)
    return None


def _compress(numbers: NDArray[Any]) -> bytes:
    planes = numbers.view(np.uint8).reshape(-1, numbers.itemsize).T
    return zstandard.compress(planes.tobytes(), 1)


def _decompress(body: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    planes = np.frombuffer(zstandard.decompress(body), np.uint8).reshape(dtype.itemsize, -1)
    return (np.stack(list(planes), axis=1) if len(planes) > 1 else planes).view(dtype).ravel()
