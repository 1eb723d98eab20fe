"""Refuses a sheet that is nearly empty, yet reaches far.

Calamine makes room for every cell up to a sheet's last, to its own limit of 100 million. So one
stray cell in a small workbook would cost up to 3 GB.
"""

import zipfile
from contextlib import suppress
from typing import IO
from xml.etree.ElementTree import ParseError, iterparse

from xlsxwriter.utility import xl_cell_to_rowcol

from projects.errors import Refusal
from projects.reading.files.packed import open_member

STRAY_CELLS = (
    "A sheet reaches far beyond the cells that it fills. Delete the stray cells below and "
    "beside the table, or save the table as CSV."
)

_SPARE_CELLS = 5_000_000


def check_stray_cells(book: zipfile.ZipFile) -> None:
    for entry in book.infolist():
        if entry.filename.startswith("xl/worksheets/"):
            # Whether a sheet is damaged is for calamine to say.
            damage = ParseError, AttributeError, LookupError, ValueError
            with open_member(book, entry) as sheet, suppress(*damage):
                # A filled cell takes about 30 bytes, so this allows as many empty ones for each.
                if _reaches_past(sheet, _SPARE_CELLS + entry.file_size):
                    raise Refusal(STRAY_CELLS)


def _reaches_past(sheet: IO[bytes], most: int) -> bool:
    """The stated extent also covers cells that are only formatted, so it can only clear a sheet."""
    suspect, height, width = False, 0, 0
    for _, element in iterparse(sheet):
        tag = element.tag.rpartition("}")[2]
        if tag == "dimension":
            row, column = xl_cell_to_rowcol(element.get("ref", "").rpartition(":")[2])
            suspect = (row + 1) * (column + 1) > most
        if tag in ("dimension", "c") and not suspect:
            return False
        if tag == "c" and len(element):
            row, column = xl_cell_to_rowcol(element.get("r", ""))
            height, width = max(height, row + 1), max(width, column + 1)
        if tag == "row":
            element.clear()
    return height * width > most
