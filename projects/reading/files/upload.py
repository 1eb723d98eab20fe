"""An uploaded file as the tables in it, whether plain, compressed, archived or a workbook."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from projects.errors import Refusal
from projects.reading.files.delimited import HEAD_BYTES, TextGrid
from projects.reading.files.failures import refusing
from projects.reading.files.grid import Block, Grid, Layout
from projects.reading.files.json_lines import JsonGrid, is_json_lines
from projects.reading.files.packed import GZIP, ZIP, Contents, Opener, gunzipped, open_member
from projects.reading.files.stray_cells import check_stray_cells
from projects.reading.files.workbook import sheets
from projects.reading.headers.layout import NoTable, find_layout, named_layout
from projects.reading.headers.names import recognise
from projects.reading.limits import MAX_MEMBERS, MAX_WORKBOOK_BYTES, check_size
from projects.reading.options import Options, Question, header_key
from projects.reading.values.suffixes import bare_column

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
TABLE_SUFFIXES = {".csv", ".tsv", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip"}
MAYBE_SUFFIXES = {".txt", ".dat", ".log", ".asc", ".tab", ".jsonl", ".ndjson", ""}

_EMPTY_ZIP = b"PK\x05\x06"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_IGNORED = re.compile(r"(^|/)(__macosx/|\.[^./]|~\$|(readme|licen[cs]e)[^/]*$)", re.IGNORECASE)


class Source(NamedTuple):
    """A table, and the share of the upload that lies before it and in it."""

    grid: Grid
    layout: Layout
    before: float
    share: float

    def blocks(self, numeric: Collection[int] = (), mark: str | None = None) -> Iterator[Block]:
        suffixes = self.layout.suffixes
        for block in self.grid.blocks(self.layout, set(numeric) - suffixes.keys(), mark):
            for index, unit in suffixes.items():
                block.cells[index] = bare_column(block.cells[index], unit)
            yield block


@contextmanager
def reading(name: str | None = None) -> Iterator[None]:
    """Turns a damaged file into a refusal, and names the member of an archive that is at fault."""
    try:
        with refusing():
            yield
    except Refusal as refusal:
        if name and not hasattr(refusal, "member"):
            refusal.args = (f"{name}: {refusal}",)
            vars(refusal)["member"] = name
        raise


class Upload:
    """``mapped`` lists the headers that the user has named, which helps to find their row."""

    def __init__(self, opener: Opener, filename: str, options: Options, mapped: list[str]) -> None:
        self._options, self._stream = options, opener()
        self._mapped = set(map(header_key, mapped))
        self._unpacked: dict[str, int] = {}
        self._unpacked_total = 0
        self._gzip_sizes: dict[str, int] = {}
        self._archive: zipfile.ZipFile | None = None
        self._last: tuple[Grid, Layout] | None = None
        self.skipped: dict[str, None] = {}
        self.sheets: list[str] = []
        try:
            start, size = self._stream.read(4), self._stream.seek(0, io.SEEK_END)
            self.members = [(filename, size, opener)]
            check_size(size)
            if start in (ZIP, _EMPTY_ZIP):
                with reading():
                    self._list_archive()
        except BaseException:
            self._stream.close()
            raise

    def __enter__(self) -> Upload:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def member(self, name: str) -> str | None:
        """The name to put before a refusal: none where the upload is a single file."""
        return name if self._archive else None

    def knows(self, cell: str) -> bool:
        return header_key(cell) in self._mapped

    def _list_archive(self) -> None:
        archive = zipfile.ZipFile(self._stream)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return
        self._archive, self.members = archive, []
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        if len(entries) > MAX_MEMBERS:
            raise Refusal(f"The zip holds over {MAX_MEMBERS:,} files. Split it into smaller ones.")
        for entry in sorted(entries, key=lambda entry: _natural(entry.filename)):
            # Rings and dates put dots in names, so a suffix of digits is no file type.
            suffix = PurePosixPath(entry.filename.lower()).suffix.rstrip(".0123456789")
            if _IGNORED.search(entry.filename) or suffix not in TABLE_SUFFIXES | MAYBE_SUFFIXES:
                self.skipped[entry.filename] = None
            elif entry.flag_bits & 1:
                raise Refusal("The zip has a password. Pack the files again without one.")
            else:
                opener = partial(open_member, archive, entry)
                self.members.append((entry.filename, entry.file_size, opener))
                # zipfile gives no more than the declared size, and fails the checksum of a lie.
                self._count(entry.filename, entry.file_size)

    def _count(self, name: str, size: int) -> None:
        grown = max(0, size - self._unpacked.get(name, 0))
        self._unpacked[name] = self._unpacked.get(name, 0) + grown
        self._unpacked_total += grown
        check_size(self._unpacked_total)

    def sources(self) -> Iterator[Source]:
        """Every table, in order. It can be walked again, to look ahead."""
        total, before, found = sum(size for _, size, _ in self.members) or 1, 0, False
        for name, size, opener in self.members:
            with reading(self.member(name)):
                try:
                    grid, layout = self._table(name, size, opener)
                except NoTable as error:
                    sure = PurePosixPath(name.lower()).suffix in TABLE_SUFFIXES
                    if not self._archive or (sure and not error.empty):
                        raise
                    self.skipped[name] = None
                    continue
            found = True
            yield Source(grid, layout, before / total, size / total)
            before += size
        if not found:
            raise Refusal("The zip holds no table with rows. Pack CSV, TSV or Excel files.")

    def _layout(self, grid: Grid, like: Layout | None = None) -> Layout:
        named = named_layout(grid, self.knows) if self._options.of_words else None
        return named or find_layout(grid, self.knows, like)

    def _table(self, name: str, size: int, contents: Contents) -> tuple[Grid, Layout]:
        if (start := _start(contents)).startswith(GZIP):
            contents = partial(gunzipped, contents)
            size, start = self._gzip_size(name, contents), _start(contents)
        if start[257:262] == b"ustar":
            raise Refusal("This is a tar archive. Pack the files as a zip instead.")
        if len(start) < HEAD_BYTES:
            contents = partial(io.BytesIO, start)
        if start.startswith((ZIP, OLD_EXCEL)):
            self._check_workbook_size(size)
            with contents() as stream:
                return self._chosen_sheet(name, stream.read())
        if is_json_lines(start):
            rows = JsonGrid(name, contents, size)
            return rows, rows.layout
        grid = TextGrid(name, start, contents, size, self._last, strict=not self._options.imported)
        self._last = grid, self._layout(grid, self._last and self._last[1])
        return self._last

    def _gzip_size(self, name: str, contents: Contents) -> int:
        """A gzip file does not reliably state its size, so it is unpacked once to be measured."""
        if name not in self._gzip_sizes:
            with contents() as stream:
                while stream.read(HEAD_BYTES):
                    self._count(name, stream.tell())
                self._gzip_sizes[name] = stream.tell()
        return self._gzip_sizes[name]

    def _check_workbook_size(self, size: int) -> None:
        if size > MAX_WORKBOOK_BYTES and not self._options.imported:
            raise Refusal(
                "The workbook is over the limit of 1 GB once it is unpacked. Save its table as CSV."
            )

    def _check_parts(self, name: str, book: zipfile.ZipFile) -> None:
        if not _WORKBOOK_PARTS & set(book.namelist()):
            raise Refusal("This is an archive inside an archive. Unpack it, and send its files.")
        size = sum(entry.file_size for entry in book.infolist())
        self._count(name, size)
        self._check_workbook_size(size)
        if not self._options.imported:
            check_stray_cells(book)

    def _chosen_sheet(self, name: str, workbook: bytes) -> tuple[Grid, Layout]:
        if workbook.startswith(ZIP):
            self._check_parts(name, zipfile.ZipFile(io.BytesIO(workbook)))
        tables: dict[str, tuple[Grid, Layout]] = {}
        failure = NoTable("The workbook has no sheet with rows of data.", empty=True)
        for grid in sheets(workbook, self._options.sheet):
            try:
                tables[grid.name] = grid, grid.completed(self._layout(grid))
            except NoTable as error:
                failure = failure if error.empty else error
        # A cover sheet of a few remarks is no rival to a table whose columns are known.
        named = {title: table for title, table in tables.items() if not _is_cover(table[1])}
        self.sheets = list(tables := named or tables)
        if len(tables) > 1:
            raise Question(
                f"The workbook has data on several sheets: {', '.join(tables)}. Choose one.",
                "sheet",
                [(title, title) for title in tables],
            )
        if not tables:
            raise failure
        chosen, layout = tables.popitem()[1]
        chosen.name = f"{name} ({chosen.name})" if self._archive else chosen.name
        return chosen, layout


def _start(contents: Contents) -> bytes:
    with contents() as stream:
        return stream.read(HEAD_BYTES)


def _is_cover(layout: Layout) -> bool:
    few = len(layout.headers) <= 2 and len(layout.sample) < 30
    return few and not all(recognise(header, None) for header in layout.headers)


def _natural(name: str) -> list[tuple[str, int]]:
    pairs = re.findall(r"([^0-9]*)([0-9]{0,30})", name.lower())
    return [(letters, int(digits or 0)) for letters, digits in pairs]
