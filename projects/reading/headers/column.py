"""How one column of a log is read."""

from collections.abc import Callable
from dataclasses import dataclass

from projects.columns import Mask
from projects.reading.channels import CHANNELS
from projects.reading.files.grid import Cells
from projects.reading.options import Entry, Question
from projects.reading.values.units import factor

GIVEN, SAVED, RECOGNISED = range(3)
# Without these a log is of little use, so doubt about them is put to the user.
VITAL = ("torque", "thrust")


@dataclass
class Column:
    """``text`` marks a column that is not stored, since its head holds no numbers.

    ``part`` is what a column of the time holds of it. ``bad`` finds the failed readings in
    the next column's cells, if that has their quality.
    """

    index: int
    header: str
    origin: int = RECOGNISED
    kind: str | None = None
    unit: str | None = None
    name: str | None = None
    rank: int = 0
    confirmed: bool = False
    text: bool = False
    part: str = "date"
    note: str = ""
    questioned: bool = False
    bad: Callable[[Cells], Mask] | None = None

    @property
    def factor(self) -> float:
        wanted = CHANNELS[self.kind].unit if self.kind in CHANNELS else ""
        return (factor(self.unit, wanted) or 1.0) if self.unit else 1.0

    @property
    def precedence(self) -> tuple[int, int, int]:
        return self.origin, self.rank, self.index

    def entry(self) -> Entry:
        entry: Entry = {"channel": self.kind}
        if self.unit and self.kind in CHANNELS and CHANNELS[self.kind].unit:
            entry["unit"] = self.unit
        if self.name:
            entry["name"] = self.name
        if self.confirmed:
            entry["confirmed"] = True
        return entry

    def unmap(self, note: str, questioned: bool = False) -> None:
        self.kind, self.unit, self.name = None, None, None
        self.note, self.questioned = note, questioned


def question(
    doubts: dict[int, str],
    columns: list[Column],
    advice: str = "Correct its unit or channel, or confirm that the values are right.",
) -> Question:
    """Marks the columns at these indices as questioned, and asks about the first."""
    asked = [column for column in columns if column.index in doubts]
    for column in asked:
        column.note, column.questioned = doubts[column.index], True
    return Question(
        f"{next(iter(doubts.values()))} {advice}",
        hint='By API, give its entry in the mapping a "unit", a "channel" or "confirmed": true.',
        doubts={column.header: (column.entry(), column.note) for column in asked},
    )
