"""Times, marks, units and spreadsheets that look sound when they are read the plain way."""

import datetime as dt
import io

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from projects.errors import Refusal
from projects.reading.options import Question
from tests.reading.files import as_csv, as_xlsx, labels, look, read, utc

MOMENTS = [dt.datetime(2024, 3, 15, 11, 50) + dt.timedelta(seconds=601.25 * n) for n in range(90)]
WHOLE = [moment.replace(microsecond=0) for moment in MOMENTS]


def timed(header, form, moments=WHOLE):
    def cells(moment):
        return moment.strftime(form.replace("%L", str(moment.microsecond // 1000))).split(",")

    return as_csv(
        [[*header.split(","), "Torque"], *([*cells(m), 2000 + n] for n, m in enumerate(moments))]
    )


def seconds(moments):
    return [utc(str(moment)) for moment in moments]


def log(**columns):
    headers = [name.replace("_", " ") for name in columns]
    return as_csv([["Time", *headers], *zip(WHOLE, *columns.values(), strict=False)])


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Date,Time,AM/PM", "%m/%d/%Y,%I:%M:%S,%p"),
        ("Time,", "%F %I:%M:%S,%p"),
        ("Year,Month,Day,Hour,Minute,Second", "%Y,%-m,%-d,%-H,%-M,%-S"),
        ("YY,MM,DD,HH,MM,SS", "%y,%m,%d,%H,%M,%S"),
        ("年,月,日,时间", "%Y,%m,%d,%T"),
        ("Date,Hour,Min,Sec,AMPM", "%F,%I,%M,%S,%p"),
        ("Date,Time", "%Y%m%d,%-H%M%S"),
        ("Date,Time,Millitm", "%F,%T,%L"),
        ("Timestamp,ms", "%F %T,%L"),
    ],
)
def test_a_time_in_several_columns_is_joined_and_stays_so(header, form):
    moments = MOMENTS if "%L" in form else WHOLE
    content = timed(header, form, moments)
    result = read(content)
    assert (result["time"], list(result.columns)) == (seconds(moments), ["time", "torque"])
    assert read(content, result.mapping, imported=True)["time"] == seconds(moments)


def test_a_date_that_is_written_once_holds_past_midnight():
    top, first, *rest = timed("Date,Time", "%F,%T").splitlines(keepends=True)
    assert read("".join([top, first, *(line[10:] for line in rest)]))["time"] == seconds(WHOLE)


@settings(max_examples=20)
@given(st.integers(0, 7), st.integers(80, 90), st.sampled_from([1, -1]))
def test_a_12_hour_clock_with_no_mark_is_asked_about(first, last, way):
    moments = WHOLE[first:last][::way]
    content = timed("Time", "%F %I:%M:%S", moments)
    assert look(content)["question"]["option"] == "first_half"
    assert read(content, first_half=f"{moments[0]:%p}".lower())["time"] == seconds(moments)


def test_an_epoch_that_a_spreadsheet_rounded_is_not_the_time():
    assert read(timed("Timestamp,Clock", "1.71E+12,%F %T"))["time"] == seconds(WHOLE)
    with pytest.raises(Question, match="rounded to a few digits"):
        read(timed("Timestamp", "1.71051E+12"))


def test_numbered_columns_are_a_header_and_ask_about_the_year():
    content = as_csv([range(1, 5), *(["15-03-24", f"8:1{n}:00", 10 + n, 2000] for n in range(9))])
    assert "day or the year" in look(content)["question"]["message"]
    assert read(content, {"3": "chainage"}, day_first=True)["chainage"] == list(range(10, 19))


@pytest.mark.parametrize(
    "mark",
    [32767, -32768, 65535, 3276.7, -3276.8, 6553.5, 327.67, 32.767, 214748364.7, 3276.699951],
)
@pytest.mark.parametrize("name", ["torque", "Oil"])
def test_an_integer_types_limit_is_no_reading(name, mark):
    values = [2000 + 10 * n for n in range(30)]
    values[3:5] = mark, mark
    result = read(log(**{name: values}))
    assert (result[name][2:6], result.unreadable) == ([2020, None, None, 2050], {name: 2})


def test_a_sensor_may_pass_through_a_limit():
    assert read(log(Thrust=range(32747, 32787)))["thrust"] == list(range(32747, 32787))
    stopping = [499.206, 167.979, 150.333, 65.535] + [0] * 16
    assert read(log(Torque=stopping))["torque"] == stopping


@pytest.mark.parametrize(
    ("header", "cell", "name", "value"),
    [
        ("Cutterhead speed (deg/s)", 12, "rpm", 2),
        ("Cutterhead speed (rad/min)", 4 * np.pi, "rpm", 2),
        ("Station (ft)", "STA 12+90.00", "chainage", 393.192),
        ("Station (m)", "12+90.50", "chainage", 1290.5),
        ("Chainage", "K12+90", "chainage", 12090),
        ("Thrust (tons)", 1000, "thrust", 9806.65),
        ("総推力32bit", 9000, "thrust", 9000),
        ("Thrust_DINT [kN]", 9000, "thrust", 9000),
    ],
)
def test_units_and_names(header, cell, name, value):
    assert read(f"Ring,{header}\n1,{cell}\n2,{cell}\n")[name] == pytest.approx([value] * 2)


def test_beside_us_units_tons_are_short_and_stations_are_feet():
    result = read(
        "Station,Thrust (tons),Advance speed (in/min)\n12+90.00,1000,2\n12+91.00,1000,2\n"
    )
    assert (result["thrust"][0], result["chainage"][0]) == pytest.approx((8896.443, 393.192))
    with pytest.raises(Question, match="in feet or in metres"):
        read("Station,Thrust\n12+90.00,9000\n12+91.00,9000\n")
    [interval] = labels("From (ft),To (ft),Class\nSTA 10+00,STA 12+90,II\n").intervals
    assert interval[:2] == pytest.approx((304.8, 393.192))


@pytest.mark.parametrize(
    ("torque", "thrust", "machine", "words"),
    [(2000, 900, {}, "tonnes"), (200, 9000, {}, "t·m"), (600, 9000, {"max_torque": 12_000}, "t·m")],
)
def test_a_load_with_no_unit_that_is_ten_times_too_low_is_questioned(
    torque, thrust, machine, words
):
    content = log(Torque=[torque] * 12, Thrust=[thrust] * 12, Advance_speed=[40] * 12)
    with pytest.raises(Question, match=words):
        read(content, **machine)
    assert read(content, {"Torque": "torque", "Thrust": "thrust"}, **machine)["thrust"][0] == thrust


def test_a_chamber_pressure_that_looks_like_mpa_is_not_taken_for_bar():
    result = read(log(Torque=[2000] * 12, Chamber_pressure=[0.22] * 12))
    assert "chamber_pressure" not in result.columns
    assert any("as if it were in MPa" in note for note in result.notes)


@pytest.mark.parametrize(
    ("encoding", "header", "name"),
    [
        ("big5", "刀盤扭矩", "torque"),
        ("gbk", "刀盘扭矩", "torque"),
        ("cp932", "カッタートルク", "torque"),
        ("cp1252", "Temp [°C]", "Temp [°C]"),
        ("cp1252", "Öltemperatur Süd", "Öltemperatur Süd"),
        ("cp1252", "Température", "Température"),
    ],
)
def test_a_few_words_above_many_numbers_tell_the_encoding(encoding, header, name):
    result = read(timed("Time", "%F %T").replace("Torque", header).encode(encoding))
    assert list(result.columns) == ["time", name]


def book(fill, **settings):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, settings) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(2, 1, ["Time", "Thrust", "Ring", "Rock class", "Torque"])
        for n in range(20):
            sheet.write_row(3 + n, 1, [45366 - 1462 * bool(settings) + n / 24, 9000 + n])
        fill(sheet)
    return out.getvalue()


def test_the_1904_system_counts_from_its_own_day():
    assert read(book(lambda sheet: None, date_1904=True))["time"][0] == utc("2024-03-15")


def test_a_merged_cell_is_in_every_row_that_it_covers():
    def merge(sheet):
        for n, (ring, ground) in enumerate([(41, "III"), (42, "IV")]):
            sheet.merge_range(3 + 9 * n, 3, 11 + 9 * n, 3, ring)
            sheet.merge_range(3 + 9 * n, 4, 11 + 9 * n, 4, ground)

    result = read(book(merge))
    assert result["ring"] == [41] * 9 + [42] * 9 + [None] * 2
    assert result.ground == ["III"] * 9 + ["IV"] * 9 + [None] * 2


def test_formulas_count_only_with_their_results():
    def formulas(result):
        return book(
            lambda sheet: [
                sheet.write_formula(3 + n, 5, f"=C{4 + n}/5", None, result) for n in range(20)
            ]
        )

    assert read(formulas(1800))["torque"] == [1800] * 20
    openpyxl.load_workbook(io.BytesIO(formulas(1800))).save(without_results := io.BytesIO())
    for content in (formulas(0), without_results.getvalue()):
        with pytest.raises(Refusal, match="never calculated"):
            read(content)


def test_a_workbook_that_is_no_log_is_questioned():
    content = as_xlsx(
        Costs=[["Item", "Quantity", "Price"], *([f"Part {c}", 2, 9.5] for c in "abcdefghi")]
    )
    with pytest.raises(Question, match="does not look like"):
        read(content)
    assert len(read(content, {"Price": {"channel": None, "confirmed": True}})["Price"]) == 9


def test_ground_intervals_are_no_log():
    with pytest.raises(Question, match="under Ground labels"):
        read("From chainage,To chainage,Rock class\n1200,1250,III\n1250,1300,IV\n")


def test_a_time_that_breaks_off_is_rejected():
    result = read(
        "Torque,Time\n2000,2024-03-15 08:03:00\n2010,2024-03-15 08:03:10\n2020,2024-03-15 08:03:2"
    )
    assert (result["torque"], result.rejected[0][0]) == ([2000, 2010], 4)
