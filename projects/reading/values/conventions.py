"""Looks through a whole upload for what its head leaves open: the decimal mark, the day order."""

from collections.abc import Iterator
from itertools import chain, islice

from projects.reading.files.grid import Cell, texts
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.options import Options
from projects.reading.values import dates, times
from projects.reading.values.numbers import Numbers, proven_mark
from projects.reading.values.zones import Zone


class Conventions:
    """Makes each table's readers. ``depth`` caps the blocks and members that are looked through.

    A table's own proof comes first, then that of the upload's other tables, then the options.
    """

    def __init__(self, upload: Upload, options: Options, depth: int | None = None) -> None:
        self._upload, self._options, self._depth = upload, options, depth
        self._zone = Zone(options.time_zone, options.daylight_saving)
        self._marks: list[str | None] = []
        self._dates: list[str] | None = None

    def numbers(self, source: Source) -> Numbers:
        mark = proven_mark(cell for row in source.layout.sample for cell in row.cells)
        return Numbers(
            mark,
            self._options.decimal,
            lambda: self._mark_in(source) or self._mark_in_upload(),
            points_are_decimal=source.grid.separator == ",",
        )

    def times(self, source: Source, indices: list[int]) -> times.Times:
        """For the time in these columns, whose headers may state the order or an offset."""
        layout = source.layout
        said = " ".join(f"{layout.headers[n]} {layout.units[n] or ''}" for n in indices)
        order = dates.DayOrder(
            dates.order_in(said),
            self._options.day_first,
            lambda: chain(self._dates_in(source), self._dates_in_upload()),
        )
        return times.Times(order, self._zone, dates.offset_in(said))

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
