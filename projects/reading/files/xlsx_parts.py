"""What an .xlsx file says beside its values, and calamine does not tell."""

import posixpath
import zipfile
from collections import Counter
from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError, iterparse, parse

from xlsxwriter.utility import xl_cell_to_rowcol

from projects.reading.files.packed import open_member

# 1 January 1904, in the days of Excel's usual count.
_DAY_ZERO_1904 = 1462
_MOST_BYTES = 16 * 1024**2


class XlsxParts:
    """Whether a workbook is damaged is for calamine to say, so a bad part says nothing here."""

    def __init__(self, book: zipfile.ZipFile) -> None:
        self._book = book
        self._workbook = self._root("xl/workbook.xml")
        self.day_zero = _DAY_ZERO_1904 if self._flag("workbookPr", "date1904") else 0

    def _root(self, name: str) -> Element:
        with suppress(KeyError, ParseError, LookupError, ValueError):
            if (entry := self._book.getinfo(name)).file_size <= _MOST_BYTES:
                with open_member(self._book, entry) as part:
                    return parse(part).getroot()
        return Element("nothing")

    def _flag(self, element: str, attribute: str) -> bool:
        found = self._workbook.find(f"{{*}}{element}")
        return found is not None and found.get(attribute) in ("1", "true")

    def _entry(self, sheet: str) -> zipfile.ZipInfo:
        paths = {r.get("Id"): r.get("Target", "") for r in self._root("xl/_rels/workbook.xml.rels")}
        listed = {s.get("name"): s for s in self._workbook.iterfind("{*}sheets/{*}sheet")}
        [key] = (value for name, value in listed[sheet].items() if name.endswith("}id"))
        return self._book.getinfo(posixpath.join("xl", paths[key]).lstrip("/"))

    def uncalculated(self, sheet: str, rows: int) -> Counter[int]:
        """By column of the sheet, the formulas with no saved result among its first rows.

        A program that cannot calculate saves none, or saves 0 and asks for a calculation on load.
        """
        missing = (None, "", "0") if self._flag("calcPr", "fullCalcOnLoad") else (None, "")
        found: Counter[int] = Counter()
        with (
            suppress(LookupError, ParseError, ValueError, AttributeError),
            open_member(self._book, self._entry(sheet)) as part,
        ):
            for _, row in iterparse(part):
                if not row.tag.endswith("}row"):
                    continue
                for cell in row.iterfind("{*}c[{*}f]"):
                    if cell.get("t") != "str" and cell.findtext("{*}v") in missing:
                        found[xl_cell_to_rowcol(cell.get("r", ""))[1]] += 1
                row.clear()
                if (rows := rows - 1) <= 0:
                    break
        return found
