"""One clean log, saved again in every way that sites do, gives the very same rows."""

import csv
import datetime as dt
import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects.reading.files import delimited, workbook
from projects.reading.options import Question
from tests.reading.files import HEADERS, as_csv, as_xlsx, as_zip, assert_same, read, sample

NAMES = ["time", "ring", "chainage", "torque", "thrust", "rpm", "Öltemperatur"]
ROWS = sample()
CLEAN = as_csv([HEADERS, *ROWS])
GERMAN = str.maketrans(",.", ".,")


def columns_of(rows):
    plain = [[row[0].replace(tzinfo=dt.UTC).timestamp(), *row[1:]] for row in rows]
    return dict(zip(NAMES, np.array(plain, float).T, strict=True))


def numbers(spell, separator=",", rows=ROWS):
    return as_csv([HEADERS, *([row[0], *map(spell, row[1:])] for row in rows)], separator)


def times(spell, headers=("Time",)):
    def cells(moment):
        return spell(moment) if callable(spell) else moment.strftime(spell).split("|")

    return as_csv([[*headers, *HEADERS[1:]], *([*cells(row[0]), *row[1:]] for row in ROWS)])


def headed(*top):
    return as_csv([*top, *ROWS])


def excel_days(moment):
    return (moment - dt.datetime(1899, 12, 30)) / dt.timedelta(days=1)


def epoch(moment):
    return int(moment.replace(tzinfo=dt.UTC).timestamp())


WAYS = {
    "clean": CLEAN,
    "semicolons": as_csv([HEADERS, *ROWS], ";"),
    "tabs": as_csv([HEADERS, *ROWS], "\t"),
    "bars": as_csv([HEADERS, *ROWS], "|"),
    "declared separator": "sep=;\n" + as_csv([HEADERS, *ROWS], ";"),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "no last line feed": CLEAN.rstrip(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "padded": CLEAN.replace(",", " , "),
    "all quoted": as_csv([HEADERS, *ROWS], quoting=csv.QUOTE_ALL),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": as_csv([HEADERS, *ROWS], "\t", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "GBK": headed(["时间", "环号", "里程", "刀盘扭矩", "总推力", "刀盘转速", HEADERS[-1]]).encode(
        "gb18030"
    ),
    "German": headed(
        [
            "Zeit",
            "Ringnr.",
            "Station",
            "Schneidraddrehmoment",
            "Vortriebskraft",
            "Drehzahl",
            NAMES[-1],
        ]
    ),
    "Japanese": headed(
        ["日時", "リング番号", "測点", "カッタートルク", "総推力", "カッター回転数", NAMES[-1]]
    ),
    "decimal commas": numbers(lambda value: str(value).translate(GERMAN), ";"),
    "quoted decimal commas": numbers(lambda value: f"{value} ".translate(GERMAN)),
    "thousands commas": numbers("{:,}".format),
    "thousands points": numbers(lambda value: f"{value:,}".translate(GERMAN), ";"),
    "thousands spaces": numbers(lambda value: f"{value:,}".replace(",", "\xa0"), ";"),
    "thousands apostrophes": numbers(lambda value: f"{value:,}".replace(",", "'")),
    "exponents": numbers("{:.9E}".format),
    "title rows": headed(["East drive"], ["Exported", "2024-04-01"], [], HEADERS),
    "units row": headed(
        ["Time", "Ring", "Chainage", "Torque", "Thrust", "RPM", NAMES[-1]],
        ["", "-", "m", "kNm", "kN", "1/min", "°C"],
    ),
    "units in cells": as_csv(
        [HEADERS, *([*r[:2], f"{r[2]} m", f"{r[3]} kNm", f"{r[4] / 1000}MN", *r[5:]] for r in ROWS)]
    ),
    "other units": as_csv(
        [
            [*HEADERS[:2], "Chainage (km)", "Torque (MN·m)", "Thrust MN", *HEADERS[5:]],
            *([*r[:2], *(round(value / 1000, 9) for value in r[2:5]), *r[5:]] for r in ROWS),
        ]
    ),
    "stations": as_csv([HEADERS, *([*r[:2], f"DK12+{r[2] - 12000:07.3f}", *r[3:]] for r in ROWS)]),
    "signed torque": as_csv([HEADERS, *([*r[:3], -r[3], *r[4:]] for r in ROWS)]),
    "broken headers": headed([header.replace(" ", "\n") for header in HEADERS]),
    "tagged headers": headed([*(f"[{22 + n}]{h}" for n, h in enumerate(HEADERS[:-1])), NAMES[-1]]),
    "repeated header": as_csv([HEADERS, *ROWS[:40], HEADERS, *ROWS[40:]]),
    "zeros from a power cut": as_csv([HEADERS, *ROWS[:40]]) + "\0" * 900 + as_csv(ROWS[40:]),
    "day first": times("%d/%m/%Y %H:%M:%S"),
    "month first": times("%m/%d/%Y %I:%M:%S %p"),
    "dotted dates": times("%d.%m.%y %H:%M:%S"),
    "named months": times("%d-%b-%Y %H:%M:%S"),
    "Chinese dates": times("%Y年%m月%d日 %H:%M:%S"),
    "compact times": times("%Y%m%d%H%M%S"),
    "date and time apart": times("%d.%m.%Y|%H:%M:%S", ("Date", "Time")),
    "offsets": times(lambda at: [f"{at + dt.timedelta(hours=8):%Y-%m-%dT%H:%M:%S}+08:00"]),
    "Excel days": times(lambda at: [f"{excel_days(at):.8f}"]),
    "epoch seconds": times(lambda at: [epoch(at)]),
    "epoch milliseconds": times(lambda at: [epoch(at) * 1000]),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": as_zip(
        {
            "ring 10.csv": as_csv([HEADERS, *ROWS[40:]], ";"),
            "ring 9.csv.gz": gzip.compress(as_csv([HEADERS, *ROWS[:40]]).encode()),
            "__MACOSX/._ring 9.csv": b"\0\5",
        }
    ),
    "workbook": as_xlsx(Log=[HEADERS, *ROWS]),
    "workbook with a cover": as_xlsx(
        Cover=[["East drive"]], Log=[["Title"], [], HEADERS, *ROWS], Spare=[]
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_rows(way):
    result = read(WAYS[way])
    assert_same(result.columns, columns_of(ROWS))
    assert (result.rejected, result.unreadable) == ([], {})


@pytest.mark.parametrize("way", WAYS)
def test_the_rows_do_not_depend_on_where_blocks_end(way, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 997)
    assert_same(read(WAYS[way]).columns, columns_of(ROWS))


@pytest.mark.parametrize("cells", [50, 1003, 10**6])
def test_the_rows_of_a_sheet_do_not_depend_on_where_blocks_end(cells, monkeypatch):
    """Far down it has empty rows, a remark to the left of the table, and a row with no time."""
    rows = sample(900)
    sheet = [[None, *row] for row in [["Title"], [], HEADERS, *rows]]
    sheet[700][0] = "shift change"
    sheet[600:600] = [[]] * 70
    sheet.insert(800, [None, "?", *rows[0][1:]])
    monkeypatch.setattr(workbook, "_BLOCK_CELLS", cells)
    result = read(as_xlsx(Cover=[["East drive"]], Log=sheet))
    assert_same(result.columns, columns_of(rows))
    assert result.rejected == [(801, "Its time “?” cannot be read.")]


@pytest.mark.parametrize("title", ["", "East drive, ring 100\n\n"])
@pytest.mark.parametrize(
    "table",
    [
        "Torque, kNm;RPM, 1/min\n1400,5;3,01\n1414,2;3,02\n1427,9;3,03\n",
        "Torque, kNm\tRPM, 1/min\n1400,5\t3,01\n1414,2\t3,02\n1427,9\t3,03\n",
        "Cutterhead torque\n1400.5\n1414.2\n1427.9\n",
    ],
    ids=["semicolons", "tabs", "one column"],
)
def test_the_separator_of_a_short_table_is_found(title, table):
    assert read(title + table)["torque"] == [1400.5, 1414.2, 1427.9]


def test_columns_may_be_aligned_with_spaces():
    assert read("  Torque   RPM\n  1400.5  3.01\n   914.2  3.02\n")["torque"] == [1400.5, 914.2]


def decimals(low, high):
    return st.builds(round, st.floats(low, high), st.integers(0, 4))


@settings(max_examples=150)
@given(
    start=st.datetimes(dt.datetime(2001, 1, 1), dt.datetime(2025, 1, 1)),
    step=st.sampled_from([1, 10, 3600, 100_000]),
    values=st.lists(
        st.tuples(
            st.integers(0, 5000),
            decimals(0, 90_000),
            decimals(500, 9000),
            decimals(5000, 90_000),
            decimals(1, 9),
            decimals(-9000, 9000),
        ),
        min_size=1,
        max_size=12,
    ),
    copies=st.sampled_from([1, 1, 30]),
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    grouped=st.booleans(),
    dates=st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_any_log_comes_back_exactly_or_brings_a_question(
    start, step, values, copies, separator, comma, grouped, dates, encoding, ending
):
    start = start.replace(microsecond=0)
    rows = [[start + dt.timedelta(seconds=step * n), *row] for n, row in enumerate(values * copies)]

    def spell(value):
        written = f"{value:,}" if grouped else str(value)
        return written.translate(GERMAN) if comma else written

    written = ([row[0].strftime(f"{dates} %H:%M:%S"), *map(spell, row[1:])] for row in rows)
    content = as_csv([HEADERS, *written], separator, ending).encode(encoding)
    truth, answers = {"day_first": dates[1] == "d", "decimal": "," if comma else "."}, {}
    while True:
        try:
            result = read(content, **answers)
            break
        except Question as asked:
            assert asked.option not in answers  # noqa: PT017
            answers[asked.option] = truth[asked.option]
    assert_same(result.columns, columns_of(rows))
