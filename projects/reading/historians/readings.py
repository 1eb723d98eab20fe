"""Gathers each tag's readings from a historian's table, in whatever order they are listed."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from projects.columns import Floats, Mask
from projects.errors import Refusal
from projects.reading.batches import untimed
from projects.reading.files.grid import Block, Cells, Layout, text, texts
from projects.reading.historians.quality import Quality
from projects.reading.historians.shapes import Group
from projects.reading.limits import MAX_READINGS, check_width
from projects.reading.options import header_key
from projects.reading.values.cells import repeats_the_top
from projects.reading.values.numbers import Numbers
from projects.reading.values.times import Times

# An infinite value is a reading that failed. `word` is then its text, as a place in `words`, or 0.
READING = np.dtype([("time", "f8"), ("value", "f8"), ("line", "i4"), ("word", "i2")])
# WinCC notes its own starts and stops as if they were tags.
_SYSTEM = "$RT_"
_MOST_WORDS, _MOST_REJECTED = 2000, 100_000
# What a line may state of its tag, and the refusal if lines disagree.
_STATED = {
    "unit": "“{}” is given both in {} and in {}. Export it in one unit.",
    "machine": "“{}” is given both for {} and for {}. Export each of them by itself.",
}


@dataclass
class Tag:
    unit: str | None = None
    machine: str | None = None
    pieces: list[NDArray[np.void]] = field(default_factory=list)


class Readings:
    def __init__(self, layout: Layout, groups: list[Group], numbers: Numbers, times: Times) -> None:
        self._layout, self._groups, self._numbers, self._times = layout, groups, numbers, times
        self._qualities = {
            g.quality: Quality(layout, g.quality) for g in groups if g.quality is not None
        }
        self.tags: dict[str, Tag] = {}
        self.words: dict[str | None, int] = {None: 0}
        self.rejected: list[tuple[int, str]] = []
        # The tag and the line of a value with which the file breaks off.
        self.open_end: tuple[str, int] | None = None
        self._count = 0
        self._last_tag: str | None = None
        self._spellings: dict[str, str] = {}

    def add(self, block: Block) -> None:
        ragged = (row for row in block.ragged if not text(row.cells[0]).startswith(_SYSTEM))
        foreign = (row for row in ragged if not repeats_the_top(row, self._layout))
        self.rejected += [*block.rejected, *map(self._layout.miscount, foreign)]
        for number, group in enumerate(self._groups if len(block.lines) else ()):
            if group.tag is None:
                time = self._times.read_parts(_parts(block, group), number)
            else:
                time = self._add_lines(block, group, self._tags(block, group.tag))
            for index, name in group.named.items():
                self._add_column(block, group, index, name, time)
        if self._count > MAX_READINGS * min(1, 1.5 * block.done):
            raise Refusal(
                f"The file has over {MAX_READINGS:,} readings, the limit for one with a line or a "
                "time for each tag. Export shorter periods; a zip may hold many."
            )
        if len(self.rejected) > _MOST_REJECTED:
            raise Refusal(
                "Over {:,} lines cannot be read. Line {}: {}".format(
                    _MOST_REJECTED, *self.rejected[0]
                )
            )

    def _tags(self, block: Block, index: int) -> pl.Series:
        """A report may name a tag on its first line alone."""
        tags = texts(block.cells[index])
        if 2 * len(self._layout.column(index)) < len(self._layout.sample):
            tags = tags.forward_fill().fill_null(pl.lit(self._last_tag, pl.String))
            self._last_tag = tags[-1]
        return tags

    def _add_column(self, block: Block, group: Group, index: int, name: str, time: Floats) -> None:
        readings, filled = self._read(block, group, [index], time)
        if group.tag is None:
            self._reject_untimed(block, group, filled & np.isnan(time))
        else:
            # The ring that stands beside each tag of a scan is one reading.
            filled[1:] &= (np.diff(time) != 0) | (readings["value"][1:] != readings["value"][:-1])
        self._keep(name, readings[filled & ~np.isnan(time)])
        self.tags[name].unit = self._layout.units[index]
        if block.open_end and block.open_end[1] == index:
            self.open_end = name, int(block.lines[-1])

    def _add_lines(self, block: Block, group: Group, tags: pl.Series) -> Floats:
        """Returns each line's time."""
        tags = tags.set(tags.str.starts_with(_SYSTEM).fill_null(False), None)
        written = tags.drop_nulls().unique(maintain_order=True).to_list()
        check_width(len(written))
        first = {name: self._spellings.setdefault(_tag_key(name), name) for name in written}
        names = list(dict.fromkeys(first.values()))
        tags = tags if names == written else tags.replace(first)
        codes = tags.cast(pl.Enum(names)).to_physical().cast(pl.Int16).fill_null(-1).to_numpy()
        time = self._line_times(_parts(block, group), codes, names)
        self._reject_untimed(block, group, (codes >= 0) & np.isnan(time))
        readings, _ = self._read(block, group, group.values, time)
        codes = np.where(np.isnan(time), -1, codes)
        order = codes.argsort(kind="stable")
        edges = codes[order].searchsorted(np.arange(len(names) + 1))
        for name, (start, end) in zip(names, pairwise(edges), strict=True):
            if start < end:
                self._keep(name, readings[order[start:end]])
        for what in _STATED:
            if (index := getattr(group, what)) is not None:
                stated = pl.DataFrame({"tag": tags, what: texts(block.cells[index])})
                self._note(what, stated.filter(codes >= 0).drop_nulls().unique(maintain_order=True))
        if block.open_end and block.open_end[1] in group.values and codes[-1] >= 0:
            self.open_end = names[codes[-1]], int(block.lines[-1])
        return time

    def _line_times(
        self, parts: dict[str, Cells], codes: NDArray[np.int16], names: list[str]
    ) -> Floats:
        """Where the lines go tag by tag, the clock starts anew with each."""
        edges = np.r_[0, np.flatnonzero(np.diff(codes)) + 1, len(codes)]
        if len(edges) > min(len(codes) / 2, 2 * len(names) + 2):
            return self._times.read_parts(parts)
        runs = (
            self._times.read_parts(
                {part: cells[first:end] for part, cells in parts.items()},
                hash(names[codes[first]]) if codes[first] >= 0 else 0,
            )
            for first, end in pairwise(edges.tolist())
        )
        return np.concatenate(list(runs))

    def _read(
        self, block: Block, group: Group, indices: list[int], time: Floats
    ) -> tuple[NDArray[np.void], Mask]:
        """A reading for each line, from the first of these columns that is filled, if any is."""
        readings = np.zeros(len(time), READING)
        readings["time"], readings["value"], readings["line"] = time, np.nan, block.lines
        for index in reversed(indices):
            values, spoilt = self._numbers.read(block.cells[index], self._layout.headers[index])
            readings["value"] = np.where(np.isnan(values), readings["value"], values)
            if spoilt is not None and (spoilt := spoilt & np.isnan(readings["value"])).any():
                readings["value"][spoilt] = np.inf
                readings["word"][spoilt] = self._coded(texts(block.cells[index]).filter(spoilt))
        if group.quality is not None:
            bad = self._qualities[group.quality].bad(block.cells[group.quality])
            readings["value"][bad], readings["word"][bad] = np.inf, 0
        return readings, ~np.isnan(readings["value"])

    def _coded(self, words: pl.Series) -> NDArray[np.int16]:
        for word in words.drop_nulls().unique(maintain_order=True)[:_MOST_WORDS]:
            if len(self.words) < _MOST_WORDS:
                self.words.setdefault(word, len(self.words))
        return words.replace_strict(self.words, default=0, return_dtype=pl.Int16).to_numpy()

    def _keep(self, name: str, readings: NDArray[np.void]) -> None:
        self.tags.setdefault(name, Tag()).pieces.append(readings)
        self._count += len(readings)
        check_width(len(self.tags))

    def _note(self, what: str, stated: pl.DataFrame) -> None:
        for name, said in stated.iter_rows():
            if (before := getattr(self.tags[name], what)) not in (None, said):
                raise Refusal(_STATED[what].format(name, before, said))
            setattr(self.tags[name], what, said)

    def _reject_untimed(self, block: Block, group: Group, lines: Mask) -> None:
        for row in block.rows(np.flatnonzero(lines)[: _MOST_REJECTED + 1]):
            if not repeats_the_top(row, self._layout):
                written = " ".join(text(row.cells[n]) for n in group.time.values()).strip()
                self.rejected.append((row.line, untimed(written)))


def _tag_key(name: str) -> str:
    """What the spellings of one tag share. A fixed-width export pads it with zeros."""
    return header_key(name.rstrip(".\ufffd"))


def _parts(block: Block, group: Group) -> dict[str, Cells]:
    return {part: block.cells[index] for part, index in group.time.items()}
