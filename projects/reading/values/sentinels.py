"""The numbers that loggers write where they have no reading."""

from bisect import bisect_left, bisect_right

import numpy as np

from projects.columns import Floats, Mask
from projects.reading.channels import CHANNELS
from projects.reading.headers.column import Column

# In a channel: always, and where the channel cannot reach it.
SENTINELS = (-9999, -99999, -999999, -999.25, -9999.9, -9999.99, -32768)
LARGE_SENTINELS = (-999, -999.9, 999, 999.9, 9999, 9999.9, 99999, 999999, 32767, 65535)
# The ends of a 32-bit register are no reading in any column. They often come rounded to 6 digits.
_REGISTER_ENDS = (2**31, 2**32)
_OVERFLOW = 1e30
_SHORT_ENDS = (32767, -32767, 32768, -32768, 65535, 2**23 - 1, -(2**23), 2**24 - 1)
# A PLC keeps fractions as integers, so the ends of its types come with any decimal point.
# A sensor can also pass through these, so they are judged by the readings around them.
_SCALED_ENDS = sorted(
    [end * 10.0**shift for end in _SHORT_ENDS for shift in range(-3, 2)]
    + [end * 10.0**shift for end in (2**31 - 1, -(2**31), 2**32 - 1) for shift in range(-4, 0)]
)
_LEAST, _SINGLE_PRECISION = 32, 2e-7
_STEPS = 1000
_UNFAILING = ("counter", "chainage")


def find(values: Floats, column: Column, low: float, high: float) -> Mask | None:
    """`low` and `high` are the least and greatest value, which spare nearly all the search."""
    if (size := max(high, -low)) < _LEAST:
        return None
    failed = _fixed(values, column, low, high) if size >= (999 if column.kind else 2e9) else None
    if column.kind in _UNFAILING:
        return failed
    first = bisect_left(_SCALED_ENDS, low - abs(low) * _SINGLE_PRECISION)
    last = bisect_right(_SCALED_ENDS, high + abs(high) * _SINGLE_PRECISION)
    ends = None
    for end in _SCALED_ENDS[first:last]:
        slack = abs(end) * _SINGLE_PRECISION
        if (at_end := (values > end - slack) & (values < end + slack)).any():
            ends = at_end if ends is None else ends | at_end
    if ends is None:
        return failed
    failed = np.zeros(len(values), bool) if failed is None else failed
    sound = np.flatnonzero(~(ends | failed | np.isnan(values)))
    if len(sound):
        failed[ends] |= _out_of_line(values, np.flatnonzero(ends), sound)
    elif column.kind:
        failed |= ends
    return failed


def _fixed(values: Floats, column: Column, low: float, high: float) -> Mask:
    failed = np.abs(values) >= _OVERFLOW
    if max(high, -low) >= 2e9 and column.kind != "counter":
        for end in _REGISTER_ENDS:
            failed |= np.isclose(np.abs(values), end, rtol=2e-6)
    if column.kind and CHANNELS[column.kind].range and column.kind != "chainage":
        least, most = (bound / column.factor for bound in CHANNELS[column.kind].range)
        for sentinel in (*SENTINELS, *(s for s in LARGE_SENTINELS if not least <= s <= most)):
            if low <= sentinel <= high:
                failed |= values == sentinel
    return failed


def _out_of_line(values: Floats, suspects: np.ndarray, sound: np.ndarray) -> Mask:
    """The suspects that the sensor does not pass or come near there, or never reaches."""
    readings, at, suspect = values[sound], sound.searchsorted(suspects), values[suspects]
    stride = len(sound) // _STEPS + 1
    steps = np.sort(np.abs(readings[1::stride] - readings[:-1:stride]))
    step = steps[int(0.9 * (len(steps) - 1))] if len(steps) else 0
    beside = readings.take([at - 1, at], mode="clip")
    near = np.abs(beside - suspect).min(axis=0) <= np.maximum(3 * step, 0.03 * np.abs(suspect))
    near |= (beside.min(axis=0) < suspect) & (suspect < beside.max(axis=0))
    slack = np.maximum(step, 0.03 * np.abs(suspect))
    return np.asarray(
        ~near | (suspect < readings.min() - slack) | (suspect > readings.max() + slack)
    )
