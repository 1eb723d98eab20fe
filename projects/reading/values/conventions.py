"""Looks through a whole upload for what its head leaves open: the decimal mark, the day order."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from projects.reading.files.grid import Cell, Layout, texts
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.options import ANY_KNOWN_FORMAT, Options, header_key
from projects.reading.values import dates, times
from projects.reading.values.numbers import Numbers, proven_mark
from projects.reading.values.zones import Zone

_STAMP = re.compile(r"\d[-/.]\w+[-/.]\d|\d:\d\d")


def format_of(layout: Layout) -> str:
    """What the files of one logger share: their headers, and the way they write a time."""
    written = (cell for cell in layout.sample[0].cells if isinstance(cell, str))
    stamps = [
        re.sub(r"\d+", "9", cell.lower()).replace("p", "a")
        for cell in written
        if _STAMP.search(cell)
    ]
    traits = [*sorted(map(header_key, layout.headers)), *stamps]
    return hashlib.sha256("\n".join(traits).encode()).hexdigest()[:16]


class Conventions:
    """Makes each table's readers. ``depth`` caps the blocks and members that are looked through.

    A table's own proof comes first, then that of the upload's other tables, then the answers.
    """

    def __init__(self, upload: Upload, options: Options, depth: int | None = None) -> None:
        self._upload, self._options, self._depth = upload, options, depth
        self._zone = Zone(options.time_zone, options.daylight_saving)
        self._marks: list[str | None] = []
        self._dates: list[str] | None = None

    def _answer(self, source: Source, option: str) -> Any:
        """As given for this file, or else for the last one of its format."""
        if (answer := getattr(self._options, option)) is not None or not self._options.remembered:
            return answer
        formats, key = self._options.remembered, format_of(source.layout)
        if key not in formats and all(map(self._upload.knows, source.layout.headers)):
            key = ANY_KNOWN_FORMAT
        return formats.get(key, {}).get(option)

    def numbers(self, source: Source) -> Numbers:
        mark = proven_mark(cell for row in source.layout.sample for cell in row.cells)
        return Numbers(
            mark,
            self._answer(source, "decimal"),
            lambda: self._mark_in(source) or self._mark_in_upload(),
            points_are_decimal=source.grid.separator == ",",
        )

    def times(self, source: Source, indices: list[int], in_order: bool = False) -> times.Times:
        """For the time in these columns, whose headers may state the order or an offset.

        Only rows that are ``in_order``, as a log's are, can show a 12-hour clock.
        """
        layout, options = source.layout, self._options
        said = " ".join(f"{layout.headers[n]} {layout.units[n] or ''}" for n in indices)
        order = dates.DayOrder(
            dates.order_in(said),
            self._answer(source, "day_first"),
            lambda: chain(self._dates_in(source), self._dates_in_upload()),
            self._answer(source, "year_first") if options.day_first is None else options.year_first,
        )
        half = options.first_half or ("24" if options.imported else None) if in_order else "24"
        return times.Times(order, self._zone, dates.offset_in(said), layout.day_zero, half)

    def _others(self) -> Iterator[Source]:
        if len(self._upload.members) > 1:
            yield from islice(self._upload.sources(), self._depth and 20 * self._depth)

    def _columns(self, source: Source, indices: list[int], pattern: str) -> Iterator[Cell]:
        """The distinct parts of these columns' cells that match, in file order."""
        with reading(self._upload.member(source.grid.name)):
            for block in islice(source.blocks(), self._depth):
                for cells in (block.cells[index] for index in indices):
                    if isinstance(cells, list):
                        cells = [cell for cell in cells if isinstance(cell, str)]
                    found = texts(cells).str.extract(pattern).drop_nulls()
                    yield from found.unique(maintain_order=True).to_list()

    def _mark_in(self, source: Source) -> str | None:
        every = list(range(len(source.layout.headers)))
        return proven_mark(self._columns(source, every, r"^(.*[.,].*)$"))

    def _mark_in_upload(self) -> str | None:
        if not self._marks:
            self._marks.append(next(filter(None, map(self._mark_in, self._others())), None))
        return self._marks[0]

    def _dates_in(self, source: Source) -> Iterator[str]:
        layout = source.layout
        heads = ((index, layout.column(index)[:3]) for index in range(len(layout.headers)))
        dated = [index for index, cells in heads if times.shape(cells) in ("stamp", "date")]
        return map(str, self._columns(source, dated, r"^\D*(\d\d?[-/.]\d\d?[-/.]\d{2,4})"))

    def _dates_in_upload(self) -> Iterator[str]:
        if self._dates is None:
            self._dates = []
            for written in chain.from_iterable(map(self._dates_in, self._others())):
                self._dates.append(written)
                if len(dates.meanings(written)) == 1:
                    break
        yield from self._dates
