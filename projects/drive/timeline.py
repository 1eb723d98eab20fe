"""What the machine did in every second from its first row to its last."""

from enum import IntEnum

import numpy as np

from projects.columns import Columns, Floats, length
from projects.drive.cycles import PAUSE_SECONDS
from projects.drive.distance import STILL, Distance, Indices
from projects.drive.numbering import Numbering
from projects.drive.odometry import LINKS, STRETCHES, legs

# A stop at a change of ring is ring building for up to this many times the usual, and then a delay.
_USUAL_TIMES = 2
# In metres: a counter may step this far into a push, and jacks retract this far in a regrip.
_NEAR_A_CHANGE, _RETRACTION = 0.15, 0.3
_SAME_STROKE = 0.05


class Activity(IntEnum):
    BORING = 0
    NO_DATA = 1
    # The rest are stops.
    PAUSE = 2
    RING_BUILDING = 3
    REGRIPPING = 4
    DELAY = 5


def leg_times(stretches: Columns) -> Floats:
    """When each leg ends."""
    return legs(stretches["start_time"], stretches["until"], length(stretches))


def spans(stretches: Columns, rings: Numbering, distance: Distance, grips: bool) -> Columns:
    """Spans that follow one another: `start`, `end`, `activity`, and the `stretch` they begin in.

    A span of boring includes its short pauses. `state` is the PLC's, and `stop` numbers the stops.
    """
    ends, activity = leg_times(stretches), _activities(stretches, distance)
    starts = np.r_[ends[0], ends[:-1]]
    leg = np.flatnonzero(ends > starts)
    first = leg[np.diff(activity[leg], prepend=-1) != 0]
    last = leg[np.diff(activity[leg], append=-1) != 0]
    kind, seconds = activity[first], ends[last] - starts[first]
    kind[(kind == Activity.DELAY) & (seconds < PAUSE_SECONDS)] = Activity.PAUSE
    bores = np.r_[False, kind == Activity.BORING, False]
    stops = np.flatnonzero(kind == Activity.DELAY)
    before, after = (first[stops] // 2 - 1).clip(0), (last[stops] + 1) // 2
    stroke = stretches["start_stroke"].take(after, mode="clip")
    regrips = (
        (stretches["end_stroke"][before] - stroke > _RETRACTION) & bores[stops] & bores[stops + 2]
    )
    if grips or not np.nansum(rings.step):
        kind[stops[regrips]] = Activity.REGRIPPING
    builds = stops[_at_new_rings(stretches, rings, distance, first[stops], seconds[stops])]
    kind[builds] = Activity.REGRIPPING if grips else Activity.RING_BUILDING
    allowed = np.full(len(kind), np.inf)
    for each in (Activity.RING_BUILDING, Activity.REGRIPPING):
        if (kind == each).any():
            allowed[kind == each] = _USUAL_TIMES * np.median(seconds[kind == each])
    overruns = (starts[first] + allowed)[seconds > allowed + PAUSE_SECONDS]
    state = legs(np.nan, stretches["state"], length(stretches))
    states = starts[leg[np.diff(np.nan_to_num(state[leg], nan=-1e300), prepend=0) != 0]]
    start = np.unique(np.r_[starts[first], overruns, states])
    span, within = starts[first].searchsorted(start, "right") - 1, ends.searchsorted(start, "right")
    overrun = np.isin(span, np.flatnonzero(seconds > allowed + PAUSE_SECONDS))
    overrun &= start >= starts[first][span] + allowed[span]
    return {
        "start": start,
        "end": np.r_[start[1:], ends[-1]][: len(start)],
        "activity": np.where(overrun, Activity.DELAY, kind[span]) * 1.0,
        "stop": np.where(kind > Activity.PAUSE, (kind > Activity.PAUSE).cumsum(), np.nan)[span],
        "state": state[within],
        "stretch": (within - 1) // 2 * 1.0,
    }


def _activities(stretches: Columns, distance: Distance) -> Floats:
    """A gap across which the machine did not move is a stop."""
    known, still = ~np.isnan(stretches["boring_hours"]), distance.metres <= STILL
    stands = np.where(still[STRETCHES], Activity.DELAY, Activity.NO_DATA)
    logged = np.where(
        known, np.where(stretches["pushing"], Activity.BORING, stands), Activity.NO_DATA
    )
    extended = stretches["start_stroke"] - np.r_[np.nan, stretches["end_stroke"][:-1]]
    jacks_move = np.nansum(stretches["by_stroke"]) > STILL
    witnessed = distance.witnessed[LINKS] | (jacks_move & (np.abs(extended) < _SAME_STROKE))
    # A few lone rows among the rest do not make the gaps around them unknown.
    dense = np.nansum(stretches["rows"][known]) > stretches["rows"].sum() / 2
    stopped = still[LINKS] & witnessed & dense
    return legs(np.where(stopped, Activity.DELAY, Activity.NO_DATA), logged, len(known))


def _at_new_rings(
    stretches: Columns, rings: Numbering, distance: Distance, legs_of: Indices, seconds: Floats
) -> Indices:
    """Of the stops that begin in these legs, the longest at each place where a ring begins."""
    if distance.metres.any():
        along, margin = distance.metres.cumsum(), _NEAR_A_CHANGE
    else:
        along, margin = legs(0, stretches["boring_rows"], length(stretches)).cumsum(), 0.5
    stops, changes = along[legs_of], np.r_[along[LINKS][rings.step > 0], np.inf]
    change = changes.searchsorted(stops - margin)
    close = np.flatnonzero(changes[change] - stops <= margin)
    longest_first = close[np.argsort(-seconds[close], kind="stable")]
    return longest_first[np.unique(change[longest_first], return_index=True)[1]]
