"""Boring cycles, and the state of each row in them (the ground paper, section 2.2).

A row's state depends only on the `CONTEXT` rows either side of it, so a drive gives the same
answer whole or in pieces. It does look ahead: it describes a drive, and is no input to a forecast.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, column, length
from projects.drive.boring import boring

NEEDED = ("time", "ring", "chainage", "thrust", "torque", "advance_speed", "penetration")

# A shorter pause, such as the speed dropping out for a few samples, does not end a cycle.
PAUSE_SECONDS = 120
_SLOWEST_LOG_SECONDS = 3600
_PAUSE_ROWS, _PAUSE_ROWS_UNTIMED = 1_200, 5
_CYCLE_METRES = 0.2
_RAMP_SECONDS, _RAMP_ROWS = 900, 900
_FEWEST_ROWS_WITH_RAMPS = 8
_NEAR_LEVEL = 0.9

CONTEXT = _RAMP_ROWS + _PAUSE_ROWS + 1


class State(IntEnum):
    STOPPED = 0
    STARTING = 1
    STEADY = 2
    STOPPING = 3


class Marks(NamedTuple):
    state: NDArray[np.int8]
    opens_cycle: Mask


def mark(columns: Columns) -> Marks:
    """In a log of one row per ring or cycle, each boring row is a cycle, and steady."""
    rows = np.flatnonzero(boring(columns))
    state = np.full(length(columns), State.STOPPED, dtype=np.int8)
    state[rows] = State.STEADY
    opens = np.zeros(len(state), dtype=bool)
    if not len(rows):
        return Marks(state, opens)
    time = column(columns, "time")[rows]
    starts = np.flatnonzero(np.r_[True, _breaks(columns, rows, time)])
    opens[rows[starts]] = True
    loads = np.abs([column(columns, name)[rows] for name in ("thrust", "torque")])
    ends = np.r_[starts[1:], len(rows)]
    long_enough = ends - starts >= _FEWEST_ROWS_WITH_RAMPS
    for start, end in zip(starts[long_enough], ends[long_enough], strict=True):
        at, when, load = rows[start:end], time[start:end], loads[:, start:end]
        # The last cycle of the data may still be under way.
        if at[-1] < len(state) - 1:
            state[at[len(at) - _ramp(at[::-1], when[::-1], load[:, ::-1]) :]] = State.STOPPING
        state[at[: _ramp(at, when, load)]] = State.STARTING
    return Marks(state, opens)


def steps(columns: Columns) -> Floats:
    """The seconds from each row to the next, or NaN where there is a gap between them.

    A log with a row every so many minutes has no gaps, unless those rows are whole rings.
    """
    after = np.diff(column(columns, "time"), append=np.nan)
    new_ring = np.abs(np.diff(column(columns, "ring"), append=np.nan)) > 0
    like_next = (np.abs(np.diff(after)) <= 2) & ~(new_ring[:-1] & new_ring[1:])
    regular = (np.r_[like_next, False] | np.r_[False, like_next]) & (after <= _SLOWEST_LOG_SECONDS)
    return np.where((after <= PAUSE_SECONDS) | regular, after, np.nan)


def durations(time: Floats, step: Floats) -> Floats:
    """The seconds that each row stands for. The row before a gap takes those of the one before."""
    seconds = np.where(np.isnan(step), np.r_[np.nan, step[:-1]], step)
    return np.minimum(seconds, np.diff(time, append=np.inf))


def _breaks(columns: Columns, rows: NDArray[np.intp], time: Floats) -> Mask:
    """Between each boring row and the next: does a new cycle begin?"""
    apart, seconds = np.diff(rows), np.diff(time)
    moved = np.abs(np.diff(column(columns, "chainage")[rows])) > _CYCLE_METRES
    untimed = np.isnan(seconds) & ((apart > _PAUSE_ROWS_UNTIMED) | moved)
    new_ring = np.abs(np.diff(column(columns, "ring")[rows])) > 0
    pause: float | Floats = PAUSE_SECONDS
    if (seconds > PAUSE_SECONDS).any():
        pause = np.fmax(pause, steps(columns)[rows[:-1]])
    return (seconds > pause) | (apart > _PAUSE_ROWS) | untimed | new_ring


def _ramp(rows: NDArray[np.intp], time: Floats, loads: Floats) -> int:
    """How many rows pass, from this end of a cycle, before thrust and torque near their level."""
    rows, time = rows[:_RAMP_ROWS], time[:_RAMP_ROWS]
    beyond = (np.abs(rows - rows[0]) >= _RAMP_ROWS) | (np.abs(time - time[0]) > _RAMP_SECONDS)
    loads = loads[:, : len(rows)][:, ~beyond]
    # NaN sorts last, so each load's median is found among its own readings.
    middle = (~np.isnan(loads)).sum(axis=1, keepdims=True) // 2
    level = np.take_along_axis(np.sort(loads, axis=1), np.minimum(middle, loads.shape[1] - 1), 1)
    return int((~(loads < _NEAR_LEVEL * level)).all(axis=0).argmax())
