"""Each kind of fault in a file is read past and reported, or refused by its name."""

import gzip

import pytest

from projects.errors import Refusal
from projects.reading.options import Question
from tests.reading.files import (
    HEADERS,
    as_csv,
    as_xlsx,
    as_zip,
    look,
    read,
    sample,
    utc,
    with_impossible_date,
)

TOP = "Time,Torque,Thrust\n"
ROWS = "".join(f"2024-03-15 10:00:{n:02},{1000 + n},{9000 + n}\n" for n in range(20))


@pytest.mark.parametrize(
    "cell", ["#DIV/0!", "n/a", "inf", "-", "-9999", "-2147483648", "3.4e38", "about 12"]
)
def test_a_cell_that_is_no_reading_is_empty_and_counted(cell):
    result = read(f"{TOP}{ROWS}2024-03-15 10:01:00,{cell},9500\n")
    assert result["torque"][-2:] == [1019, None]
    assert result["thrust"][-1] == 9500
    assert result.unreadable == {"torque": 1}


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("2024-03-15 10:01:00,10", "2 cells, where 3"),
        ("2024-03-15 10:01:00,1,050,9000", "4 cells, where 3"),
        ("2024-02-30 10:01:00,1050,9000", "“2024-02-30 10:01:00” cannot be read"),
        ("2024-0\0\0\0002024-03-15 10:01:00,1050,9000", "cannot be read"),
        (",1050,9000", "no time"),
        ("Total,20190,180190", "totals"),
    ],
)
def test_a_broken_row_is_rejected_with_its_line_and_reason(line, reason):
    result = read(f"{TOP}{ROWS}{line}\n{ROWS}")
    [(number, why)] = result.rejected
    assert number == 22
    assert reason in why
    assert len(result["torque"]) == 40


def test_totals_are_no_row_of_a_log_without_times():
    result = read("Ring,Torque\n1,1000\n2,1100\n3,1200\nAverage,1100\n")
    assert result["torque"] == [1000, 1100, 1200]


def test_a_stray_quote_swallows_no_rows():
    result = read(f'{TOP}{ROWS}2024-03-15 10:01:00,"1050,9000\n{ROWS}')
    assert result["torque"] == [*range(1000, 1020), 1050, *range(1000, 1020)]


def test_a_cell_in_another_unit_than_its_column_is_not_misread():
    result = read("Ring,Torque\n" + "1,1200 kNm\n" * 30 + "2,1.3 MNm\n")
    assert result["torque"][-2:] == [1200, None]
    assert result.unreadable == {"torque": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (TOP, "no rows of data"),
        (ROWS, "no header row"),
        ("Dear Sir,\nplease find\nthe log\nattached.\n", "No rows of numbers"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a table"),
        (gzip.compress((TOP + ROWS).encode())[:-20], "cut short"),
        (as_xlsx(Log=[HEADERS, *sample()])[:-200], "damaged"),
        (as_zip({"photo.jpg": b"1"}), "no table"),
        (as_zip({"a.zip": as_zip({"a.csv": TOP + ROWS})}), "archive inside an archive"),
        (as_zip({"a.csv": TOP + ROWS, "b.csv": ROWS}), "b.csv: The file has no header"),
        (with_impossible_date(), "Row 12 of the sheet “Log” has a date that no calendar has"),
        ("Ring,Torque\n" + "1,1000,5\n" * 9, "numbers hold commas"),
        (f"{TOP}{ROWS}Time,Thrust,Torque\n{ROWS}", "Line 22 starts another table"),
        ("Ring;Torque\n1;900.5\n2;910.5\n3;920,5\n4;1,234\n", "mixes decimal points"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_is_refused_by_its_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        read(content)


def test_an_unproved_decimal_mark_is_asked_for():
    content = "Ring;Oil\n1;1.234\n2;1.250\n"
    with pytest.raises(Question, match="may mean 1.234 or 1234"):  # noqa: RUF043
        read(content)
    assert read(content, decimal=",")["Oil"] == [1234, 1250]
    assert read(content, decimal=".")["Oil"] == [1.234, 1.25]


def test_proof_far_down_a_file_settles_the_decimal_mark():
    result = read("Ring;Oil\n" + "1;1.234\n" * 500 + "2;980,5\n", decimal=".")
    assert result["Oil"][0] == 1234


def test_day_and_month_are_asked_for_unless_some_date_proves_them():
    content = "Time,Torque\n01/02/2024 10:00,1000\n"
    with pytest.raises(Question, match="1 February 2024 or 2 January 2024"):
        read(content)
    assert read(content, day_first=False)["time"] == [utc("2024-01-02 10:00")]
    result = read(as_zip({"a.csv": content, "b.csv": content.replace("01/", "13/")}))
    assert result["time"] == [utc("2024-02-01 10:00"), utc("2024-02-13 10:00")]
    assert result.learnt["day_first"] is True


def test_dates_that_change_their_order_are_refused():
    with pytest.raises(Refusal, match="other way round"):
        read("Time,Torque\n13/02/2024 10:00,1000\n02/14/2024 10:00,1000\n")


def test_the_hour_that_comes_twice_is_told_apart():
    clocks = ["01:50", "02:10", "02:30", "02:50", "02:10", "02:30", "02:50", "03:10"]
    rows = [[f"2024-10-27 {clock}", 1000] for clock in clocks]
    result = read(as_csv([["Time", "Torque"], *rows]), time_zone="Europe/Berlin")
    assert result["time"] == [utc("2024-10-26 23:50") + 1200 * n for n in range(8)]


def test_a_workbook_with_several_tables_asks_for_one():
    content = as_xlsx(East=[HEADERS, *sample(5)], West=[HEADERS, *sample(7)])
    assert look(content)["question"]["choices"] == [["East", "East"], ["West", "West"]]
    assert len(read(content, sheet="West")["torque"]) == 7


def test_a_sensor_that_starts_as_text_is_kept():
    result = read("Ring,Torque,Grease\n" + "1,1000,off\n" * 300 + "2,1000,12.5\n" * 30)
    assert result["Grease"][299:301] == [None, 12.5]


def test_a_class_far_below_a_plain_head_is_read_or_refused_but_not_garbled():
    content = "Ring,Torque,Class\n" + "1,1000,II\n" * 30_000 + "2,1000,Ⅲ\n"
    assert read(content).ground[-1] == "Ⅲ"
    with pytest.raises(Refusal, match=r"after “2,1000,\\xa2”. Save the file as UTF-8"):
        read(content.encode("gbk"))
