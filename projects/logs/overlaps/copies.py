"""Finds the stored rows that a corrected export repeats with other values.

Where no position names one row, a changed row looks like a new one. So runs of such rows are laid
beside stored rows, in each way that may be right, and match where the sensors tell the same story.
"""

from collections.abc import Container, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, column, take
from projects.errors import Refusal
from projects.logs.overlaps.matching import Indices, fingerprints
from projects.logs.store import POSITION

_MOST_SENSORS = 5
# Rows in a window that must recur: as values, and as rises and falls, which outlast a rescaling.
_VALUES, _STEPS = 8, 48
_NEARLY_ALL = 0.9
_FEW_ROWS, _FEW_TURNS = 3, 8
_ROWS_OF_A_STORY = 10


def telling_sensors(rows: Columns, stored: Container[str]) -> list[str]:
    """The liveliest of the stored columns. A counter runs alike in any file, so it comes last."""
    sensors = (name for name in rows if name in stored and name not in (POSITION, "ring", "time"))
    steps = {name: np.diff(rows[name]) for name in sensors}
    turning = [name for name, step in steps.items() if (step > 0).any() and (step < 0).any()]
    moves = {name: np.count_nonzero(np.abs(steps[name]) > 0) for name in turning or steps}
    return sorted(filter(moves.get, moves), key=moves.__getitem__, reverse=True)[:_MOST_SENSORS]


def extend(match: Indices, stored: Columns, new: Columns, names: list[str]) -> Indices:
    """The match, with the changed rows too. `names` are the `telling_sensors` of the new rows."""
    match, changed = match.copy(), np.flatnonzero(match < 0)
    for guess in _guesses(match, stored, new, names):
        if match.min() >= 0:
            break
        free = np.ones(len(stored[POSITION]), bool)
        free[match[match >= 0]] = False
        at = changed[(guess[changed] >= 0) & (guess[changed] < len(free))]
        at = at[np.where(match[at] < 0, free[guess[at]], match[at] == guess[at])]
        if not len(at := at[stored[POSITION][guess[at]] == new[POSITION][at]]):
            continue
        there = guess[at]
        opens = np.r_[True, (np.diff(at) != 1) | (np.diff(there) != 1)]
        pairs = [(column(stored, name)[there], new[name][at]) for name in names]
        at = at[_framed(match, at, there, opens)[opens.cumsum() - 1] | _alike(pairs, opens)]
        _, once = np.unique(guess[at], return_index=True)
        match[at[once]] = guess[at[once]]
    return match


def contested(match: Indices, stored: Floats, new: Floats) -> Floats:
    """The positions of the new rows that match none, where a stored row is left over too."""
    left = new[match < 0]
    return left[np.isin(left, np.delete(stored, match[match >= 0]))]


def unrelated(match: Indices, stored: Columns, new: Columns) -> int:
    """The number of matched rows, if most sensors tell quite another story in them, and else 0."""
    same = np.flatnonzero(match >= 0)
    if len(same) < _ROWS_OF_A_STORY or not (names := telling_sensors(take(new, same), stored)):
        return 0

    def follows(name: str) -> bool:
        pair = np.array([stored[name][match[same]], new[name][same]])
        pair = pair[:, ~np.isnan(pair).any(axis=0)]
        if pair.shape[1] < _ROWS_OF_A_STORY or np.mean(pair[0] == pair[1]) > 0.5:
            return True
        return bool(np.ptp(pair, axis=1).all() and abs(np.corrcoef(*pair)[0, 1]) > _NEARLY_ALL)

    return len(same) if 2 * sum(map(follows, names)) < len(names) else 0


def check_rings(rings: Floats, rows: int) -> None:
    """Refuses rows that lie mostly in `contested` rings, as those of a resampled export do."""
    # Files that follow each other share no more than the ring at either end.
    if 2 * len(rings) > rows and len(np.unique(rings)) > 2:
        raise Refusal(
            f"Rings {rings[0]:g} to {rings[-1]:g} are stored already, with other rows than these. "
            "Remove the log that they came from first, or send this file to another tunnel."
        )


def _guesses(match: Indices, stored: Columns, new: Columns, names: list[str]) -> Iterator[Indices]:
    """For each new row, a stored row that it may be. `match` grows from one guess to the next."""
    yield from _in_step(match)
    for side in ("left", "right"):
        theirs, ours = (rows[POSITION].searchsorted(new[POSITION], side) for rows in (stored, new))
        yield np.arange(len(match)) + theirs - ours
    for name in names:
        kept, sent = column(stored, name), new[name]
        yield from _in_step(_recurring(kept, sent, _VALUES))
        yield from _in_step(_recurring(_course(kept), _course(sent), _STEPS))
    yield from _in_step(match)


def _course(values: Floats) -> Floats:
    return np.sign(np.diff(values, prepend=np.nan))


def _in_step(anchors: Indices) -> Iterator[Indices]:
    """Each row in step with the anchor above it, and then with the one below."""
    rows, known = np.arange(len(anchors)), np.flatnonzero(anchors >= 0)
    if len(known):
        for nearest in (known.searchsorted(rows, "right") - 1, known.searchsorted(rows)):
            anchor = known.take(nearest, mode="clip")
            yield anchors[anchor] + rows - anchor


def _recurring(stored: Floats, new: Floats, size: int) -> Indices:
    """Where each window of new values starts among the stored, if it comes once on each side."""
    anchors, stride = np.full(len(new), -1), size // 2
    if min(len(stored), len(new)) >= size:
        (theirs, there), (ours, here) = _windows(stored, size, stride), _windows(new, size, 1)
        _, i, j = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
        anchors[here[i]] = there[j] * stride
    return anchors


def _windows(values: Floats, size: int, stride: int) -> tuple[NDArray[np.uint64], Indices]:
    windows = sliding_window_view(values, size)[::stride]
    places = {str(place): windows[:, place] for place in range(size)}
    prints, at, counts = np.unique(
        fingerprints(places, places), return_index=True, return_counts=True
    )
    return prints[counts == 1], at[counts == 1]


def _alike(pairs: list[tuple[Floats, Floats]], opens: Mask) -> Mask:
    """The rows of the runs in which half of the sensors agree. `opens` marks where a run starts."""
    run, half = opens.cumsum() - 1, len(pairs) / 2
    agreeing, unchanged = np.sum([_agreement(*pair, opens) for pair in pairs], axis=0) >= half
    equal = np.sum([kept == sent for kept, sent in pairs], axis=0) >= half
    # Equal values also show where a run falls out of step, after a row that one side lacks.
    return np.asarray(agreeing[run] & (equal | ~unchanged[run]))


def _agreement(stored: Floats, new: Floats, opens: Mask) -> Mask:
    """For each run: whether a sensor has the same values or course, and whether most are equal."""

    def count(rows: Mask) -> Indices:
        return np.add.reduceat(rows & ~opens, np.flatnonzero(opens), dtype=np.intp)

    kept, sent = _course(stored), _course(new)
    # A machine at rest repeats itself, so only rows that move are evidence.
    moved, equal = count(np.abs(sent) + np.abs(kept) > 0), count((sent != 0) & (stored == new))
    along, against = count(kept * sent > 0), count(kept * sent < 0)
    turns = count((kept * sent > 0) & (sent * np.roll(sent, 1) < 0))
    same_values = (equal >= _FEW_ROWS) & (equal >= _NEARLY_ALL * moved)
    same_course = (turns >= _FEW_TURNS) & (along >= _NEARLY_ALL * (along + against))
    return np.array([same_values | (same_course & (2 * along > moved)), 2 * equal > moved])


def _framed(match: Indices, at: Indices, there: Indices, opens: Mask) -> Mask:
    """For each run: whether it lies between matched rows, or is short and beside one."""
    first, last = np.flatnonzero(opens), np.flatnonzero(np.r_[opens[1:], True])
    beside = np.r_[-1, match, -1]
    above = (beside[at[first]] == there[first] - 1) & (there[first] > 0)
    below = beside[at[last] + 2] == there[last] + 1
    return np.asarray((above & below) | ((above | below) & (last - first < _FEW_ROWS)))
