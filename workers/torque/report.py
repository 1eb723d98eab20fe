"""The shape of a torque run's report. It is plain JSON, with torque in kN·m and no NaN.

It holds codes and values, which `wording` puts into sentences when it is read.
"""

from typing import Any, TypedDict

from workers.ml.messages import Message

# The start of a drive, over which the gain from sources is told, is up to this many known rows.
EARLY_ROWS = 100


class Score(TypedDict):
    method: str
    r2: float | None  # None where the measured torque never changed
    mae: float
    rmse: float
    mape: float  # per cent
    worst: float  # the largest error


class LeftOut(TypedDict):
    name: str
    reason: Message


class Mode(TypedDict):
    """A working mode: its share of the history (0-1) and its means, None without the channel."""

    mode: int
    share: float
    torque: float | None
    thrust: float | None
    rpm: float | None
    advance_speed: float | None


class Horizon(TypedDict):
    """How the forecast did, this far ahead."""

    rows: int
    seconds: float | None
    mae: float
    last_value_mae: float
    coverage: float


class Departure(TypedDict):
    """A stretch where torque stayed away from what the other channels led one to expect."""

    first_row: int
    last_row: int
    measured: float
    expected: float


class RunningError(TypedDict):
    """The live model's record over its latest rows. The figures are None while `rows` is 0."""

    rows: int
    mae: float | None
    last_value_mae: float | None
    coverage: float | None


class RankedSource(TypedDict):
    index: int  # among the sources that the run was given
    name: str
    weight: float  # 0-1
    reason: Message


CurvePoint = TypedDict(
    "CurvePoint", {"rows": int, "with": float, "without": float, "last_value": float}
)


class Transfer(TypedDict):
    """What other tunnels' knowledge did for this one."""

    sources: list[RankedSource]  # those that were used first
    helped: bool
    gain: float  # share of MAE saved over the first rows of the drive; negative if lost
    saved: float  # the same in kN·m
    gone_by: int | None  # the rows known at which the gain was first found gone, if it was
    curve: list[CurvePoint]  # MAE over the rows that follow so many known ones


class Report(TypedDict):
    method: str
    history_rows: int
    test_rows: int
    inputs: list[str]
    left_out: list[LeftOut]
    parameters: dict[str, Any]
    scores: list[Score]
    coverage: float | None  # share of test rows inside the 90 % interval, 0-1
    modes: list[Mode]
    forecast: list[Horizon]
    departures: list[Departure]
    transfer: Transfer | None  # None for a run without sources
