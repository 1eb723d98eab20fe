"""What an import did, and what is worth a look in the rows it read."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from projects.columns import Columns, Floats, column
from projects.logs.overlaps.matching import Clash
from projects.logs.store import POSITION
from projects.models import Log, Order
from projects.reading.batches import OpenEnd
from projects.reading.channels import CHANNELS, kind_of, possible
from projects.reading.headers.fitness import lacking

# The line of the file that each row came from. It travels with the rows, and is not stored.
LINE = "_line"
LISTED = 100

_SHORTEST_GAP = {
    Order.TIME: 60.0,
    Order.RISING_CHAINAGE: 5.0,
    Order.FALLING_CHAINAGE: 5.0,
    Order.RING: 1.0,
    Order.ROW: math.inf,
}
# These never hold still for long while the machine advances.
_RESTLESS = ("torque", "thrust", "contact_force", "cutterhead_power")
_STUCK_ROWS = 120


class Rejection(TypedDict):
    table: str
    line: int
    reason: str


class Conflict(TypedDict):
    table: str
    line: int
    column: str
    stored: float
    sent: float


class Gap(TypedDict):
    """In seconds since 1970, metres or rings, as the tunnel is ordered."""

    start: float
    end: float


class Stuck(TypedDict):
    table: str
    line: int
    column: str
    rows: int
    value: float


class Report(TypedDict):
    """`rows_read` = `rows_kept` + `rows_repeated` + `rows_rejected`. Lists stop at 100 entries."""

    rows_read: int
    rows_kept: int
    rows_repeated: int
    rows_rejected: int
    rows_in_conflict: int
    gap_count: int
    rejected: list[Rejection]
    conflicts: list[Conflict]
    gaps: list[Gap]
    stuck: list[Stuck]
    constant: list[str]
    empty: list[str]
    unreadable: dict[str, int]
    notes: list[str]


class Tally:
    """Gathers a `Report` while rows pass, in memory that does not grow with them."""

    def __init__(self) -> None:
        self.table = ""
        # Of the repeated rows, those whose readings bear no likeness to the stored ones.
        self.unrelated = 0
        self.open_ends: list[OpenEnd] = []
        self.added = self.repeated = self.rows_rejected = self.rows_in_conflict = 0
        self.rejected: list[Rejection] = []
        self.conflicts: list[Conflict] = []
        self.stuck: list[Stuck] = []
        self.unreadable: Counter[str] = Counter()
        self.impossible: Counter[str] = Counter()
        self.notes: dict[str, None] = {}
        self.ranges: dict[str, tuple[float, float]] = {}
        # Stretches without a gap, as (first, last) positions, and the step that counts as one.
        self.covered: list[Floats] = []
        self.gap = 0.0
        self.sign = 1
        # As in `Batch`.
        self.wall_clock = False
        self.daylight_saving: bool | None = None

    @property
    def span(self) -> tuple[float, float] | None:
        return self.ranges.get(POSITION)

    def reject(self, rows: list[tuple[int, str]]) -> None:
        self.rows_rejected += len(rows)
        self.rejected += [
            Rejection(table=self.table, line=int(line), reason=reason)
            for line, reason in rows[: LISTED - len(self.rejected)]
        ]

    def repeat(self, rows: int, clashes: list[Clash], sent: Columns) -> None:
        self.repeated += rows
        if clashes:
            self.rows_in_conflict += len(np.unique(np.concatenate([c.rows for c in clashes])))
        for name, at, stored in clashes:
            self.conflicts += [
                Conflict(
                    table=self.table,
                    line=int(sent[LINE][row]),
                    column=name,
                    stored=float(value),
                    sent=float(sent[name][row]),
                )
                for row, value in zip(at[: LISTED - len(self.conflicts)], stored, strict=False)
            ]

    def see(self, rows: Columns, order: Order) -> None:
        """Look over rows that are in drive order."""
        for name, values in rows.items():
            least, greatest = self.ranges.get(name, (math.nan, math.nan))
            self.ranges[name] = least, greatest = (
                float(np.fmin.reduce(values, initial=least)),
                float(np.fmax.reduce(values, initial=greatest)),
            )
            low, high = possible(name)
            if least < low or greatest > high:
                self.impossible[name] += int(np.count_nonzero((values < low) | (values > high)))
        position = rows[POSITION]
        steps = np.diff(position)
        usual = float(np.median(steps)) if len(steps) and order != Order.RING else 0
        self.gap = max(self.gap, _SHORTEST_GAP[order], 10 * usual)
        self.sign = -1 if order == Order.FALLING_CHAINAGE else 1
        ends = np.flatnonzero(steps > self.gap)
        self.covered.append(position[np.column_stack([np.r_[0, ends + 1], np.r_[ends, -1]])])
        if len(position) >= _STUCK_ROWS:
            self._find_stuck(rows)

    def _find_stuck(self, rows: Columns) -> None:
        standing = column(rows, "advance_speed") <= 0
        for name in (name for name in _RESTLESS if name in rows):
            values = rows[name]
            starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]) | standing[1:]])
            lengths = np.diff(starts, append=len(values))
            # Zeros while the speed is unknown are more likely a stop than a fault.
            stuck = (lengths >= _STUCK_ROWS) & ((values[starts] != 0) | ("advance_speed" in rows))
            room = LISTED - len(self.stuck)
            for start, count in zip(starts[stuck][:room], lengths[stuck], strict=False):
                self.stuck.append(
                    Stuck(
                        table=self.table,
                        line=int(rows[LINE][start]),
                        column=name,
                        rows=int(count),
                        value=float(values[start]),
                    )
                )

    def _gaps(self) -> Floats:
        """With shape (gaps, 2), the longest first."""
        covered = np.concatenate(self.covered or [np.empty((0, 2))])
        covered = covered[covered[:, 0].argsort()]
        gaps = np.column_stack([np.maximum.accumulate(covered[:-1, 1]), covered[1:, 0]])
        widths = gaps[:, 1] - gaps[:, 0]
        return self.sign * gaps[(-widths).argsort(kind="stable")][: (widths > self.gap).sum()]

    def _spikes(self) -> Iterator[str]:
        """Too few impossible values to doubt a column are kept, but count for nothing."""
        for name, rows in self.impossible.items():
            channel, (least, greatest) = CHANNELS[str(kind_of(name))], self.ranges[name]
            amount = f"{least if least < channel.range[0] else greatest:,.6g} {channel.unit}"
            yield (
                f"{channel.label} (“{name}”) is beyond any TBM in {rows:,} row{'s' * (rows > 1)}, "
                f"reaching {amount.strip()}. It is stored as logged, and left out of all figures."
            )

    def report(self) -> Report:
        gaps = self._gaps()
        read = self.added + self.repeated + self.rows_rejected
        sensors = {name: r for name, r in self.ranges.items() if name not in (LINE, POSITION)}
        return Report(
            rows_read=read,
            rows_kept=self.added,
            rows_repeated=self.repeated,
            rows_rejected=self.rows_rejected,
            rows_in_conflict=self.rows_in_conflict,
            gap_count=len(gaps),
            rejected=self.rejected,
            conflicts=self.conflicts,
            gaps=[Gap(start=start, end=end) for start, end in gaps[:LISTED].tolist()],
            stuck=self.stuck,
            constant=[name for name, (low, high) in sensors.items() if low == high and read > 1],
            empty=[name for name, (low, _) in sensors.items() if math.isnan(low)],
            unreadable=dict(self.unreadable),
            notes=[*self._spikes(), *self.notes][:LISTED],
        )


def combined(earlier: Report | None, batch: Report) -> Report:
    """The running report of a feed. One batch is too short to tell of gaps or idle sensors."""
    total = earlier or Tally().report()
    total["rows_read"] += batch["rows_read"]
    total["rows_kept"] += batch["rows_kept"]
    total["rows_repeated"] += batch["rows_repeated"]
    total["rows_in_conflict"] += batch["rows_in_conflict"]
    total["conflicts"] = (total["conflicts"] + batch["conflicts"])[:LISTED]
    total["unreadable"] = dict(Counter(total["unreadable"]) + Counter(batch["unreadable"]))
    return total


def outcome(log: Log, things: str = "rows") -> str:
    """What a log holds, in a sentence or two."""
    report = log.report or {}
    parts = [
        f"{report[key]:,} {words}"
        for key, words in (
            ("rows_repeated", "were stored already"),
            ("rows_in_conflict", "are in conflict"),
            ("rows_rejected", "were rejected"),
        )
        if report[key]
    ]
    kinds = {entry["channel"] for entry in log.mapping.values()}
    lacks = f" {absent}" if log.holds_rows and (absent := lacking(kinds)) else ""
    return "; ".join([f"Imported {report['rows_kept']:,} {things}", *parts]) + f".{lacks}"
