"""Small logs of our own, and the reader's whole result for one."""

import csv
import datetime as dt
import io
import zipfile
from dataclasses import dataclass, field

import numpy as np
import xlsxwriter

from projects.columns import concatenate
from projects.reading.labels.intervals import read_labels
from projects.reading.log import preview, read_log
from projects.reading.options import LABEL_CHANNELS, Options, parse_mapping

HEADERS = ["Time", "Ring", "Chainage [m]", "Torque [kNm]", "Thrust [kN]", "RPM", "Öltemperatur"]
START = dt.datetime(2024, 3, 12, 22, 58, 7)


def sample(rows=90):
    """Runs into 13 March, so its dates show which field is the day."""
    return [
        [
            START + dt.timedelta(seconds=61 * n),
            100 + n // 10,
            12000 + n / 8,
            (14005 + 137 * n) / 10,
            9000 + 41 * n,
            (300 + n) / 100,
            (n - 30) / 4,
        ]
        for n in range(rows)
    ]


def as_csv(rows, separator=",", ending="\n", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=ending, **dialect).writerows(rows)
    return out.getvalue()


def as_xlsx(**sheets):
    out = io.BytesIO()
    settings = {"in_memory": True, "default_date_format": "dd.mm.yyyy hh:mm:ss"}
    with xlsxwriter.Workbook(out, settings) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return out.getvalue()


def with_impossible_date(serial=-1e20):
    """A workbook whose row 12 has this number in a cell that is formatted as a date."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet("Log")
        for number, row in enumerate([HEADERS, *sample(30)]):
            sheet.write_row(number, 0, row)
        sheet.write_number(11, 0, serial, book.add_format({"num_format": "yyyy-mm-dd"}))
    return out.getvalue()


def as_zip(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


@dataclass
class Result:
    columns: dict = field(default_factory=dict)
    ground: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    unreadable: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)
    mapping: dict = field(default_factory=dict)
    learnt: dict = field(default_factory=dict)

    def __getitem__(self, name):
        return [None if np.isnan(value) else value for value in self.columns[name].tolist()]


def _file(content):
    return lambda: io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, mapping=None, saved=None, **options):
    result, parts = Result(), []
    given = parse_mapping(mapping)
    for table in read_log(_file(content), "log", given, saved or {}, Options(**options)):
        for batch in table.batches():
            parts.append(batch.columns)
            result.ground += batch.ground or []
            result.rejected += batch.rejected
            result.unreadable |= batch.unreadable
        result.notes += table.notes
        result.mapping |= table.mapping
        result.learnt |= table.learnt
    result.columns = concatenate(parts)
    return result


def look(content, **options):
    return preview(_file(content), "log", {}, {}, Options(**options))


def labels(content, mapping=None, design=False, **options):
    given = parse_mapping(mapping, LABEL_CHANNELS)
    return read_labels(_file(content), "ground", given, Options(**options), design)


def utc(written):
    return dt.datetime.fromisoformat(written).replace(tzinfo=dt.UTC).timestamp()


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, err_msg=name)
