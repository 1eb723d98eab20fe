"""A log as segments of boring, and the pairs of them that lie in the same ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask
from projects.drive import cycles
from workers.torque.data.rows import readings

SEGMENT_SECONDS, SEGMENT_ROWS_UNTIMED = 60, 10
# How many segments apart two may be and still count as the same ground.
LAGS_IN_A_CYCLE, LAGS_BETWEEN_RINGS = (1, 2, 4, 8), (1, 2)
FEWEST_SEGMENTS, MOST_SEGMENTS = 10, 15_000


@dataclass(frozen=True)
class Segments:
    """Means over about a minute of boring each, or the rows of a log that is coarser than that."""

    rpm: Floats
    speed: Floats
    torque: Floats
    thrust: Floats
    steady: Mask
    cycle: NDArray[np.intp] | None  # None in a log of one row per ring


def segments_of(columns: Columns) -> Segments | None:
    log = {name: readings(columns, name) for name in (*cycles.NEEDED, "rpm")}
    if not np.any(log["advance_speed"] > 0):
        log["advance_speed"] = log["penetration"] * log["rpm"]
    if not np.any(log["thrust"] > 0):  # a gauge stuck at zero would stop every row
        log["thrust"] = np.full_like(log["thrust"], np.nan)
    state, opens_cycle = cycles.mark(log)
    read = np.all([log[name] > 1e-3 for name in ("torque", "rpm", "advance_speed")], axis=0)
    rows = np.flatnonzero(read & (state != cycles.State.STOPPED))
    if len(rows) < FEWEST_SEGMENTS:
        return None
    cycle = np.cumsum(opens_cycle, dtype=np.intp)[rows]
    span = _segment_rows(log["time"][rows], log["rpm"][rows], cycle)
    rows, cycle = (values[-MOST_SEGMENTS * (span or 1) :] for values in (rows, cycle))
    in_cycle = np.arange(len(rows)) - np.searchsorted(cycle, cycle)
    starts = np.flatnonzero(in_cycle % (span or 1) == 0)
    counts = np.diff(starts, append=len(rows))
    whole = counts > (span or 1) / 2

    def mean(values: NDArray[Any]) -> Floats:
        return (np.add.reduceat(values[rows].astype(float), starts) / counts)[whole]

    steady = mean(state == cycles.State.STEADY) == 1 if span else np.ones(len(rows), dtype=bool)
    if len(steady) < FEWEST_SEGMENTS or not steady.any():
        return None
    means = (mean(log[name]) for name in ("rpm", "advance_speed", "torque", "thrust"))
    rpm, speed, torque, thrust = means
    return Segments(rpm, speed, torque, thrust, steady, cycle[starts][whole] if span else None)


def _segment_rows(time: Floats, rpm: Floats, cycle: NDArray[np.intp]) -> int | None:
    """How many rows make a segment, or None if each row is a ring or cycle of its own."""
    if np.mean(np.diff(cycle) > 0) > 0.25:
        return None
    steps = np.diff(time)
    if len(steps := steps[(steps >= 0) & (steps <= cycles.PAUSE_SECONDS)]) and steps.any():
        # Rows may share a time stamp, which a median would take for a step of zero.
        step = np.median(steps[steps > 0]) * np.mean(steps > 0)
        return max(round(float(SEGMENT_SECONDS / step)), 1)
    # Without a clock: rpm is held within a cycle, and set anew for the next.
    return None if np.mean(np.abs(np.diff(np.log(rpm))) > 0.01) > 0.3 else SEGMENT_ROWS_UNTIMED


def pairs(segments: Segments) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The earlier and the later segment of each pair in the same ground, in order of the later."""
    lags = LAGS_BETWEEN_RINGS if segments.cycle is None else LAGS_IN_A_CYCLE
    after = np.repeat(np.arange(len(segments.torque)), len(lags))
    before = after - np.tile(lags, len(segments.torque))
    near = before >= 0
    if segments.cycle is not None:
        near &= segments.cycle[before] == segments.cycle[after]
    return before[near], after[near]
