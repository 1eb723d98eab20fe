"""The shape of a study's report. It is plain JSON, with torque in kN·m and no NaN."""

from typing import TypedDict

from workers.torque.report import Score


class Section(TypedDict):
    """A stretch of the drive: its history, then the test rows on which every method is scored.

    `first_row` and `last_row` index the columns that the study was given, and both are included.
    `history_rows` and `test_rows` count boring rows alone.
    """

    first_row: int
    last_row: int
    history_rows: int
    test_rows: int
    scores: list[Score]


class Sweep(TypedDict):
    """TRLS-SVR's error as one setting varies and the others stay the paper's.

    `mae` and `rmse` hold a mean over the sections for each of `values`, which rise and are best
    drawn on a log axis. A sweep is measured on the test rows, so nothing is chosen by it.
    """

    parameter: str  # fresh_rows, eta or lam
    values: list[float]
    mae: list[float]
    rmse: list[float]
    last_value_mae: float


class Study(TypedDict):
    sections: list[Section]
    scores: list[Score]  # means over the sections, least MAE first
    tuned: dict[str, dict[str, float]]  # by a score's `method`
    sweeps: list[Sweep]
    inputs: list[str]
    source: str | None  # the name of the one whose w0 was scored
