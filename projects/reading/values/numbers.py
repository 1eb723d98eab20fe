"""Cells as numbers: decimal commas, thousands marks, stations, and the spellings of "no value"."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from projects.columns import Floats, Mask
from projects.errors import Refusal
from projects.reading.files.grid import Cell, Cells, texts
from projects.reading.options import Question

if TYPE_CHECKING:
    import polars as pl

_NO_VALUE = re.compile(
    r"#[A-Z/0]+[!?]?|#{2,}|[-–—/\\*?.]+|[-+]?(nan|inf|infinity|∞|1\.#\w+)|n\.?/?[av]\.?|null|none|nil"
    r"|bad|err(or)?(:\d+)?|no ?data|无|空|なし",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_STATION = re.compile(
    r"(?:(?P<prefix>[a-z]{0,4}\d?k|km|ch|sta|st)\.? ?)?(?P<km>\d{1,4}) ?(?:km?)? ?\+ ?"
    r"(?P<m>\d{1,3})(?:[.,](?P<part>\d+))?m?",
    re.IGNORECASE | re.ASCII,
)
# CH1 is a recorder's channel.
_CHAINAGE = re.compile(r"^(ch\. ?|ch (?=0|\d{3})|tm )", re.IGNORECASE)
# The whole part of a number in groups of three, for each decimal mark.
_GROUPS = {".": r"[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+", ",": r"[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+"}
_GROUPED = {mark: re.compile(f"[-+]?{groups}") for mark, groups in _GROUPS.items()}
_SPAN = re.compile(r"(.*?\d)\s*(?:[-–—~～〜至]+|to|bis)\s*([A-Za-z. ]*\+?\d.*)")
_OTHER = {".": ",", ",": "."}


class Readings(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None

    @property
    def proof(self) -> str | None:
        if (self.point is None) == (self.comma is None):
            return None
        return "," if self.point is None else "."

    @property
    def ambiguous(self) -> bool:
        return self.proof is None and self.point != self.comma


@lru_cache(maxsize=65536)
def readings(cell: str) -> Readings:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    cell = cell.strip().lstrip("='").strip('"').removesuffix("%").strip()
    if station := _STATION.fullmatch(cell):
        digits = 2 if in_hundreds(cell) else 3
        if station["prefix"] or len(station["m"]) == digits:
            length = float(f"{station['km']}{station['m']:0>{digits}}.{station['part'] or 0}")
            return Readings(length, length)
    cell = _CHAINAGE.sub("", cell)
    if cell.startswith("(") and cell.endswith(")"):
        cell = f"-{cell[1:-1]}"
    elif cell.endswith("-"):
        cell = f"-{cell[:-1]}"
    return Readings(_with_mark(cell, "."), _with_mark(cell, ","))


def in_hundreds(cell: Cell) -> bool:
    """Whether this is a station such as STA 12+90.00, which counts hundreds, mostly of feet."""
    found = _STATION.fullmatch(cell) if isinstance(cell, str) else None
    return bool(found and len(found["m"]) == 2 and "k" not in str(cell).lower())


def _with_mark(cell: str, mark: str) -> float | None:
    whole, marked, fraction = cell.partition(mark)
    if _GROUPED[mark].fullmatch(whole):
        whole = re.sub(r"[^-\d]", "", whole)
    elif _OTHER[mark] in whole:
        return None
    plain = f"{whole}.{fraction}" if marked else whole
    return float(plain) if _PLAIN.fullmatch(plain) else None


def is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or (cell is not None and readings(cell) != (None, None))


def halves(cell: Cell) -> tuple[str, str] | None:
    """The two ends in a cell such as K1+200~K1+260."""
    found = _SPAN.fullmatch(cell[:80]) if isinstance(cell, str) else None
    if not found or not all(map(is_number, found.groups())):
        return None
    # K1+200~+260 leaves out the second kilometre.
    return found[1], (found[1].rpartition("+")[0] if found[2][0] == "+" else "") + found[2]


def is_no_value(cell: Cell) -> bool:
    """Whether a cell is a spreadsheet's error or a logger's way of saying that it has nothing."""
    return isinstance(cell, str) and bool(_NO_VALUE.fullmatch(cell))


def proven_mark(cells: Iterable[Cell], enough: int = 25) -> str | None:
    """The decimal mark that most of the first telling cells show, if any do."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marked = isinstance(cell, str) and ("." in cell or "," in cell)
        if marked and (proof := readings(str(cell)).proof):
            votes[proof] += 1
            if votes[proof] >= enough:
                break
    return votes.most_common(1)[0][0] if votes else None


class Numbers:
    """Reads one table's numbers. ``look_ahead`` is called only for a cell such as 1,234.

    ``mark`` is the decimal mark that the table has proved so far.
    """

    def __init__(
        self,
        mark: str | None,
        answer: str | None,
        look_ahead: Callable[[], str | None],
        points_are_decimal: bool,
    ) -> None:
        self.mark, self._answer, self._look_ahead = mark, answer, look_ahead
        self._points_are_decimal, self._looked = points_are_decimal, False
        self._used: str | None = None

    @property
    def settled(self) -> str | None:
        """The mark that was proved, or else the answer, if a cell has needed it."""
        return self.mark or self._used

    def read(self, cells: Cells, header: str) -> tuple[Floats, Mask | None]:
        """The values, and which cells held something else, if any did."""
        if isinstance(cells, list):
            words = {cell: None for cell in cells if type(cell) is str}
            if not words:
                return np.array(cells, np.float64), None
            known = self._values(words, header)
            values = np.array([known[c] if type(c) is str else c for c in cells], np.float64)
            return values, np.isnan(values) & np.array([cell is not None for cell in cells])
        if cells.dtype.is_float():
            return cells.to_numpy(), None
        cells = texts(cells)
        parsed = self._in_bulk(cells)
        left = parsed.is_null() & cells.is_not_null()
        values = parsed.to_numpy(writable=True)
        if left.any():
            odd = cells.filter(left)
            known = self._values(odd.unique(maintain_order=True).to_list(), header)
            values[left.to_numpy()] = odd.replace_strict(known).to_numpy()
            if any(readings(cell).proof not in (None, self.mark) for cell in known):
                self._check_one_mark(cells.drop_nulls().unique().to_list(), header)
        return values, np.isnan(values) & cells.is_not_null().to_numpy()

    def _in_bulk(self, cells: pl.Series) -> pl.Series:
        """The cells that are regular for the table's mark, and null for the rest."""
        if self.mark is None:
            parsed = cells.cast(float, strict=False)
            if self._points_are_decimal:
                return parsed
            return parsed.set(cells.str.contains(".", literal=True).fill_null(False), None)
        if self.mark == "." and not cells.str.contains(",", literal=True).any():
            return cells.cast(float, strict=False)
        regular = rf"^-?(?:{_GROUPS[self.mark]}|[0-9]+)(?:[{self.mark}][0-9]+)?$"
        plain = cells.str.replace_many([_OTHER[self.mark], " ", "'", "’"], [""])
        parsed = plain.str.replace(self.mark, ".", literal=True).cast(float, strict=False)
        return parsed.set(~cells.str.contains(regular).fill_null(False), None)

    def _values(self, cells: Iterable[str], header: str) -> dict[str, float]:
        known = {}
        for cell in cells:
            both = readings(cell)
            mark = self._settle(cell, both, header) if both.ambiguous else both.proof
            value = both.comma if mark == "," else both.point
            known[cell] = math.nan if value is None else value
        self._check_one_mark(known, header)
        return known

    def _check_one_mark(self, cells: Iterable[str], header: str) -> None:
        """Refuses to take 1,234 for thousands in a column that also holds 1,5."""
        if self.mark is None:
            return
        other = _OTHER[self.mark]
        marked = [(cell, readings(cell)) for cell in cells if other in cell]
        contrary = next((cell for cell, both in marked if both.proof == other), None)
        doubtful = next((cell for cell, both in marked if both.ambiguous), None)
        if contrary and doubtful:
            raise Refusal(
                f"The file mixes decimal points and decimal commas: “{header}” holds {contrary}, "
                f"so {doubtful} can be read in two ways. Export it with one decimal mark."
            )

    def _settle(self, cell: str, both: Readings, header: str) -> str:
        if self.mark is None and self._points_are_decimal and "." in cell:
            return "."
        if self.mark is None and not self._looked:
            self.mark, self._looked = self._look_ahead(), True
        if mark := self.mark or self._answer:
            self._used = mark
            return mark
        raise Question(
            f"{cell} in “{header}” may mean {both.point:g} or {both.comma:g}, and no other number "
            "shows whether the decimal mark is a point or a comma. "
            "Say which.",
            "decimal",
            [
                (".", f"Decimal point: {cell} is {both.point:g}"),
                (",", f"Decimal comma: {cell} is {both.comma:g}"),
            ],
        )


def scaled(values: Floats, factor: float) -> Floats:
    """The values in another unit, rounded to 15 digits to shed the noise of the product."""
    with np.errstate(all="ignore"):
        product = values * factor
        shift = 10.0 ** np.clip(14 - np.floor(np.log10(np.abs(product))), 0, 22)
        return np.asarray(np.round(product * shift) / shift)
