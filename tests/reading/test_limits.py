"""What is over a limit is refused within a few seconds and a gigabyte, in a process of its own."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
import zlib

import pytest
import xlsxwriter

from projects.errors import Refusal
from tests.reading.files import as_csv, as_xlsx, read

GIGABYTE = 2**30
TOP = b"Time,Torque,Thrust\n"
ROWS = b"2024-03-15 10:00:00,1500.5,9000\n" * 2**19  # 16 MB

READER = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from projects.errors import Refusal
from projects.reading.log import read_log
from projects.reading.options import Options
from projects.reading.records import read_records
for path in sys.argv[1:]:
    start, message = time.process_time(), "accepted"
    try:
        if path.endswith("batch"):
            read_records(json.load(open(path)), {}, Options())
        for table in read_log(lambda: open(path, "rb"), "log", {}, {}, Options()):
            list(table.batches())
    except Refusal as refusal:
        message = str(refusal)
    print(json.dumps([message, time.process_time() - start]))
"""


def one_gzip(copies):
    """A single stream, whose trailer holds its size modulo 4 GB."""
    packer = zlib.compressobj(wbits=31)
    top, rows = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (TOP, ROWS))
    size = (len(TOP) + copies * len(ROWS)) % 2**32
    return top + rows * copies + packer.flush()[:-4] + size.to_bytes(4, "little")


def declaring(size, *names):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, TOP + ROWS[:3200])
            archive.getinfo(name).file_size = size
    return out.getvalue()


def with_stray_cell(row, column):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Ring", "Torque"])
        sheet.write(row, column, 1)
    return out.getvalue()


def wide(columns, rows):
    return [[f"sensor {n}" for n in range(columns)], *[[1.5] * columns] * rows]


CASES = {
    "file": (lambda: TOP, "limit of 2 GB"),
    "gzip": (lambda: one_gzip(140), "limit of 2 GB"),
    "gzip past 4 GB": (lambda: one_gzip(260), "limit of 2 GB"),
    "gzip in parts": (lambda: gzip.compress(TOP) + gzip.compress(ROWS) * 300, "limit of 2 GB"),
    "zip": (lambda: declaring(GIGABYTE, "1.csv", "2.csv", "3.csv"), "limit of 2 GB"),
    "workbook": (lambda: declaring(3 * GIGABYTE, "xl/workbook.xml"), "limit of 2 GB"),
    "large workbook": (lambda: declaring(GIGABYTE + 1, "xl/workbook.xml"), "limit of 1 GB"),
    "last cell": (lambda: with_stray_cell(2**20 - 1, 2**14 - 1), "stray cells"),
    "stray cell": (lambda: with_stray_cell(20_000, 4000), "stray cells"),
    "columns": (lambda: as_csv(wide(5001, 300)).encode(), "limit of 5,000"),
    "one long line": (lambda: b"1," * 5_000_000, "limit of 5,000"),
    "columns of a sheet": (lambda: as_xlsx(Log=wide(5001, 2)), "limit of 5,000"),
    "wide batch": (lambda: json.dumps([dict.fromkeys(range(5001), 1)]).encode(), "limit of 5,000"),
    "sparse batch": (lambda: json.dumps([{n % 999: 1} for n in range(9999)]).encode(), "fewer"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in CASES.items():
        (folder / name).write_bytes(content())
    with (folder / "file").open("ab") as file:
        file.truncate(2 * GIGABYTE + 1)
    command = [sys.executable, "-c", READER, *(folder / name for name in CASES)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return dict(zip(CASES, map(json.loads, printed.splitlines()), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_too_much_is_refused_at_once(outcomes, name):
    message, seconds = outcomes[name]
    assert CASES[name][1] in message
    assert seconds < (5 if "gzip" in name else 2)


def test_the_most_columns_allowed_are_read():
    assert len(read(as_csv(wide(5000, 3))).columns) == 5000


def test_a_far_cell_that_is_only_formatted_is_no_stray_cell():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Ring", 1, 2])
        sheet.write_column("B1", ["Torque", 1000, 1100])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read(out.getvalue())["torque"] == [1000, 1100]


def test_the_library_bounds_a_sheet_that_is_not_checked_for_stray_cells():
    with pytest.raises(Refusal, match="stray cells"):
        read(with_stray_cell(2**20 - 1, 2**14 - 1), imported=True)
