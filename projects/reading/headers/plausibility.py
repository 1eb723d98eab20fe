"""Judges whether a column's values can be what its channel says, for any TBM and for this one."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from projects.columns import Floats, Mask
from projects.reading.channels import CHANNELS
from projects.reading.headers.column import RECOGNISED, VITAL, Column, question
from projects.reading.options import Options

# Fewer impossible values than this, or a smaller share of those not at rest, are spikes.
SPIKES, SPIKE_SHARE = 5, 0.25
# Rows of boring that it takes to call a load too small, and to stop looking ahead.
FEW_BORING, ENOUGH_BORING = 20, 200
# A load can pass its rating for a moment, and is some way above nothing while the machine bores.
OVERLOAD, UNDERLOAD = 1.5, 0.003
# The least load while boring, alone and as a multiple of the other load. A value in MN or MN·m
# falls below both; torque over thrust is between 0.015 and 0.5 m on the public drives.
LEAST = {"torque": (5.0, 0.002), "thrust": (50.0, 0.2)}
# Penetration is advance speed over rpm. Smoothing sets them apart, but not always and by this much.
APART = 5
# A column with no unit may be in one ten times the channel's. These are the peaks while boring,
# in the channel's unit, below which that is the likelier reading.
TENFOLD = {"torque": "t·m", "thrust": "tonnes", "chamber_pressure": "MPa"}
LOW_THRUST, LOW_PRESSURE, LOW_SHARE_OF_RATING = 2500, (0.03, 0.6), 0.08
LOW_TORQUE, SHORT_LEVER, LEAST_TONNES = 500, 0.035, 300
_SAMPLE = 5000


def is_judged(column: Column) -> bool:
    return column.kind in CHANNELS and bool(CHANNELS[column.kind].range)


class Evidence:
    """Counts of each column's values, which add up over the blocks of a file."""

    def __init__(self, columns: list[Column], options: Options) -> None:
        self._columns = sorted(filter(is_judged, columns), key=lambda column: column.precedence)
        self._rated = {"torque": options.max_torque, "thrust": options.max_thrust}
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._example: dict[tuple[int, str], float] = {}
        self._boring = 0
        self._asks_units = not options.imported and any(map(_lacks_unit, self._columns))
        self._peaks: dict[int, float] = defaultdict(float)

    @property
    def enough(self) -> bool:
        """Whether the machine has been seen at work, if these columns can show it."""
        telling = {"rpm", "advance_speed", "penetration", *VITAL}
        return self._boring >= ENOUGH_BORING or not any(c.kind in telling for c in self._columns)

    def add(self, values: dict[int, Floats], words: dict[int, int]) -> None:
        """Takes values in channel units, and the number of cells of text, by column index."""
        columns = [column for column in self._columns if is_judged(column)]
        some = {c.index: values[c.index][:: len(values[c.index]) // _SAMPLE + 1] for c in columns}
        sizes: dict[str, Floats] = {}
        for column in columns:
            size, kind = np.abs(some[column.index]), str(column.kind)
            sizes[kind] = np.fmax(sizes[kind], size) if kind in sizes else size
        boring = _boring(sizes)
        self._boring += _rows(boring)
        # With no advance to show it, a thrust in tonnes is too small to pass for boring.
        pushing = not sizes.keys() & {"advance_speed", "penetration"} and "thrust" in sizes
        working = boring | (pushing and sizes["thrust"] > LEAST_TONNES)
        per_turn = _per_turn(columns, some)
        for column in columns:
            kind, sample, counts = str(column.kind), some[column.index], self._counts[column.index]
            low, high = self._range(kind)
            size = np.abs(sample)
            counts["words"] += words.get(column.index, 0)
            counts["numbers"] += _rows(size >= 0)
            counts["moving"] += _rows(size > min(CHANNELS[kind].idle, high))
            self._count(column, "beyond", sample, (sample < low) | (sample > high))
            if self._asks_units and len(at_work := size[(size > 0) & working]) >= SPIKES:
                self._peaks[column.index] = max(
                    self._peaks[column.index], np.quantile(at_work, 0.98)
                )
            if kind == "penetration":
                compared = np.any([(quotient > 0) & (size > 0) for quotient in per_turn], axis=0)
                near = np.any([(size < APART * q) & (q < APART * size) for q in per_turn], axis=0)
                counts["compared"] += _rows(compared)
                counts["apart"] += _rows(compared & ~near)
            if kind in VITAL:
                alone, ratio = LEAST[kind]
                least = max(alone, (self._rated[kind] or 0) * UNDERLOAD)
                other = "thrust" if kind == "torque" else "torque"
                beside = sizes.get(other, size * 0)
                floor = np.fmax(least, ratio * beside * (beside <= self._range(other)[1]))
                loaded = boring & (size > 0)
                counts["boring"] += _rows(loaded)
                self._count(column, "small", sample, loaded & (size < floor))

    def include(self, other: Evidence) -> None:
        for index, counts in other._counts.items():
            self._counts[index].update(counts)
        self._example |= other._example

    def _count(self, column: Column, fault: str, sample: Floats, found: Mask) -> None:
        if number := _rows(found):
            self._counts[column.index][fault] += number
            self._example[column.index, fault] = float(max(sample[found], key=abs))

    def _range(self, kind: str) -> tuple[float, float]:
        low, high = CHANNELS[kind].range
        if rated := self._rated.get(kind):
            return max(low, -rated * OVERLOAD), min(high, rated * OVERLOAD)
        return low, high

    def _doubt(self, column: Column, contested: bool) -> str | None:
        kind, counts = str(column.kind), self._counts[column.index]
        channel, beyond = CHANNELS[kind], counts["beyond"]
        what = f"Read as {channel.label.lower()}, “{column.header}”"
        if counts["words"] and not counts["numbers"]:
            return f"{what} holds text and no numbers."
        many = beyond >= SPIKES and beyond > SPIKE_SHARE * counts["moving"]
        most = 2 * beyond > counts["numbers"] and (beyond > 1 or contested)
        if many or most:
            reached = self._example[column.index, "beyond"]
            amount = f"{reached:,.6g} {channel.unit}".strip()
            if (rated := self._rated.get(kind)) and abs(reached) > rated:
                return f"{what} reaches {amount}, far over this machine's {rated:,g}."
            return f"{what} reaches {amount}, which no TBM does."
        if counts["boring"] >= FEW_BORING and counts["small"] > 0.95 * counts["boring"]:
            amount = f"{abs(self._example[column.index, 'small']):,.4g} {channel.unit}"
            larger = channel.unit.replace("kN", "MN")
            return f"{what} is only {amount} while boring, as if it were in {larger}."
        if counts["compared"] >= FEW_BORING and counts["apart"] > 0.95 * counts["compared"]:
            return f"{what} is far from advance speed over rpm, as if one were in another unit."
        return None

    def _peak(self, kind: str) -> float:
        return max((self._peaks[c.index] for c in self._columns if c.kind == kind), default=0)

    def _tenfold(self, column: Column) -> str | None:
        """Doubts a column that states no unit and that nobody has mapped."""
        kind, peak = str(column.kind), self._peaks[column.index]
        if not (peak and _lacks_unit(column)):
            return None
        thrust, turning = self._peak("thrust"), peak * self._peak("rpm") * np.pi / 30
        if kind == "chamber_pressure":
            low = LOW_PRESSURE[0] < self._peak(kind) < LOW_PRESSURE[1]
        elif rated := self._rated[kind]:
            low = peak < LOW_SHARE_OF_RATING * rated
        elif kind == "thrust":
            low = peak < LOW_THRUST
        elif turning and (power := self._peak("cutterhead_power")):
            low = 7 * turning < power < 16 * turning
        else:
            low = peak < LOW_TORQUE and (0 < thrust < LOW_THRUST or peak < SHORT_LEVER * thrust)
        if not low:
            return None
        return (
            f"“{column.header}” states no unit, and is only about {peak:,.4g} "
            f"{CHANNELS[kind].unit} while boring, as if it were in {TENFOLD[kind]}."
        )

    def judge(self, may_yield: bool, kinds: Collection[str] = CHANNELS) -> None:
        """Raises a Question for a doubtful column, unless it may be left unmapped instead."""
        columns = [column for column in self._columns if column.kind in kinds]
        rivals = Counter(column.kind for column in columns)
        doubts = {
            column.index: doubt
            for column in columns
            if not column.confirmed
            and (
                doubt := self._doubt(column, rivals[column.kind] > 1)
                or (may_yield and self._tenfold(column))
            )
        }
        sound = {column.kind for column in columns if column.index not in doubts}
        for column in (column for column in columns if column.index in doubts):
            spare = column.kind in sound or column.kind not in VITAL
            if may_yield and column.origin == RECOGNISED and spare:
                doubt = doubts.pop(column.index)
                column.unmap(f"{doubt} It is kept under its own name.", questioned=True)
        if doubts:
            raise question(doubts, columns)


def _lacks_unit(column: Column) -> bool:
    """A header that is a channel's own name is in that channel's unit."""
    guessed = column.origin == RECOGNISED and column.rank >= 0
    return guessed and column.kind in TENFOLD and not column.unit


def _rows(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _per_turn(columns: list[Column], values: dict[int, Floats]) -> list[Floats]:
    """Advance speed over rpm, or NaN at rest, for each pair of columns that may be those two."""

    def moving(kind: str) -> list[Floats]:
        sizes = [np.abs(values[column.index]) for column in columns if column.kind == kind]
        return [np.where(size > CHANNELS[kind].idle, size, np.nan) for size in sizes[:3]]

    return [speed / rpm for speed in moving("advance_speed") for rpm in moving("rpm")]


def _boring(sizes: dict[str, Floats]) -> Mask:
    """The rows where the machine is at work, by whichever channels there are to show it."""
    moving = {kind: size > CHANNELS[kind].idle for kind, size in sizes.items()}
    advancing = moving.get("advance_speed", moving.get("penetration"))
    if advancing is not None:
        return advancing & moving.get("rpm", True)
    loads = [sizes[kind] > 10 * CHANNELS[kind].idle for kind in VITAL if kind in sizes]
    turning = moving.get("rpm", np.bool_(bool(loads)))
    return np.asarray(turning & np.any(loads, axis=0) if loads else turning)
