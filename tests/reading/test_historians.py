"""Whatever shape a historian gives its readings, they come out as the same rows."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects.errors import Refusal
from projects.reading.files import delimited
from projects.reading.historians import readings, rows
from tests.reading.files import as_csv, as_xlsx, as_zip, assert_same, look, read, utc

START = dt.datetime(2024, 3, 15, 8)
TAGS = {"Ring": "ring", "Torque": "torque", "Thrust": "thrust", "Advance_Speed": "advance_speed"}


def at(n):
    return START + dt.timedelta(seconds=10 * n)


def values(n):
    return dict(zip(TAGS, (41 + n // 8, 2000.5 + 10 * n, 9000 + 50 * n, 40 + n % 5), strict=True))


READINGS = [(tag, at(n), value) for n in range(20) for tag, value in values(n).items()]
EXPECTED = {"time": utc(str(START)) + 10 * np.arange(20)} | {
    name: [values(n)[tag] for n in range(20)] for tag, name in TAGS.items()
}


def lines(header, line, separator=",", order=READINGS):
    return as_csv([header.split(","), *(line(*reading) for reading in order)], separator)


def epoch(moment):
    return int(utc(str(moment)) * 1000)


def side_by_side(header, cells=lambda n, tag: [at(n), values(n)[tag]]):
    body = ([cell for tag in TAGS for cell in cells(n, tag)] for n in range(20))
    return [[cell.format(tag) for tag in TAGS for cell in header], *body]


SHAPES = {
    "WinCC": lines(
        "VarName,TimeString,VarValue,Validity,Time_ms",
        lambda tag, t, v: [tag, f"{t:%d.%m.%Y %T}", str(v).replace(".", ","), 1, "45366333333,33"],
        ";",
    )
    + '"$RT_OFF$";"15.03.2024 08:09:00";0;2;45366334432,87\n"$RT_COUNT$";81\n',
    "FactoryTalk": lines(
        ";Date,Time,Millitm,Tagname,Value,Status,Marker",
        lambda tag, t, v: [f"{t:%m/%d/%Y}", f"{t:%T}", 0, f"[PLC]Line2\\{tag}", v, "", "B"],
    ),
    "Ignition": lines(
        "path,intvalue,floatvalue,dataintegrity,t_stamp",
        lambda tag, t, v: [
            f"[default]S-1050/{tag}",
            *[v, ""][:: 1 if v < 99 else -1],
            192,
            epoch(t),
        ],
    ),
    "PI, tag by tag": lines(
        "Tag,Timestamp,Value,Questionable",
        lambda tag, t, v: [f"\\\\PISRV\\TBM01.{tag}.PV", f"{t:%d-%b-%y %T}", v, "False"],
        order=sorted(READINGS),
    ),
    "newest first": lines("Name,Time,Value", lambda *line: line, order=READINGS[::-1]),
    "unknown headers": lines("Was,Wann,Wieviel", lambda *line: line),
    "stamped apart": lines(
        "Tag,Time,Value",
        lambda tag, t, v: [tag, t + dt.timedelta(milliseconds=40 * list(TAGS).index(tag)), v],
    ),
    "with units": lines(
        "Tag,Time,Value,UOM",
        lambda tag, t, v: [tag, t, *([v / 1000, "MN"] if tag == "Thrust" else [v, ""])],
    ),
    "a workbook": as_xlsx(Log=[["Tag", "Time", "Value"], *READINGS]),
    "a zip": as_zip(
        {
            f"{n}.csv": lines("Tag,Time,Value", lambda *x: x, order=READINGS[n : n + 40])
            for n in (0, 40)
        }
    ),
    "a tag named once": lines(
        "Tag,Time,Value", lambda tag, t, v: [tag * (t == START), t, v], order=sorted(READINGS)
    ),
    "statistics": lines("Tag,Time,Min,Average", lambda tag, t, v: [tag, t, v - 1, v]),
    **{
        path: lines("Tag,Time,Value", lambda tag, *rest, path=path: [path.format(tag), *rest])
        for path in ("\\\\AF\\Site\\TBM 2|{}", "S-1050-{}", "TBM 2 {}", "FIX.{}.F_CV", "r{}")
    },
    "a quality per tag": as_csv(
        side_by_side(["Time", "{}", "{}.Quality"], lambda n, tag: [at(n), values(n)[tag], 192])
    ),
    "a time per tag": as_csv(side_by_side(["Timestamp", "{}"])),
    "each time after its values": as_csv(
        side_by_side(["{}", "Time"], lambda n, tag: [values(n)[tag], at(n)])
    ),
    "a tag in another case": lines(
        "Tag,Time,Value", lambda tag, t, v: [tag.upper() if t > at(9) else tag, t, v]
    ),
    "WinCC's trends": as_csv(side_by_side(["{} Time", "{} ValueY"]), ";"),
    "the tag above its times": as_xlsx(Log=side_by_side(["{}", "Value"])),
    "a date and a clock per tag": as_csv(
        side_by_side(["Date", "Time", "{}"], lambda n, tag: [*str(at(n)).split(), values(n)[tag]])
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_rows(shape):
    result = read(SHAPES[shape])
    assert_same(result.columns, EXPECTED)
    assert not result.rejected
    assert_same(
        read(SHAPES[shape], result.mapping, result.mapping, imported=True).columns, EXPECTED
    )


def test_the_preview_offers_the_tags_for_mapping():
    content = lines("TagIndex,Time,Ms,Val", lambda tag, t, v: [list(TAGS).index(tag), t, 1, v])
    assert [column["header"] for column in look(content)["columns"]] == ["Time", *"0123"]
    assert read(content, {"0": "ring", "1": "torque"})["torque"] == EXPECTED["torque"]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("Validity", 1, 0),
        ("Quality", 192, 24),
        ("Quality", "Good", "Bad_Stale"),
        ("Status", "", "E"),
        ("State", "OK", "Out of service"),
        ("Status", 0, 248000),
    ],
)
def test_a_reading_that_is_marked_bad_is_none(header, good, bad):
    result = read(
        lines(
            f"Tag,Time,Value,{header}",
            lambda tag, t, v: [tag, t, *([0, bad] if v == 9100 else [v, good])],
        )
    )
    assert result["thrust"][:4] == [9000, 9050, None, 9150]
    assert result.unreadable == {"thrust": 1}


def test_a_slower_tag_holds_between_its_readings_and_ends_with_them():
    table = side_by_side(
        ["Time", "{}"], lambda n, tag: [at(n * (3 if tag == "Thrust" else 1)), values(n)[tag]]
    )
    result = read(as_csv(table))
    assert result["thrust"][:5] == [9000, 9000, 9000, 9050, 9050]
    assert [v for v in result["torque"] if v] == EXPECTED["torque"]


def test_each_tag_goes_through_the_repeated_hour_by_itself():
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    table = (
        [tag, f"2024-10-27 {clock}", v + n]
        for tag, v in (("Torque", 2000), ("Thrust", 9000))
        for n, clock in enumerate(clocks)
    )
    result = read(as_csv([["Tag", "Time", "Value"], *table]), time_zone="Europe/Berlin")
    assert np.diff(result["time"]).tolist() == [1800] * 5
    assert result["thrust"] == list(range(9000, 9006))


@pytest.mark.parametrize(
    "header", ["Start time,Torque,End time,Thrust", "Time,Torque,Time of peak,Thrust"]
)
def test_a_report_with_two_times_is_plain_rows(header):
    table = ([at(n), 2000 + n, at(n + 0.5), 9000 + n] for n in range(20))
    assert read(as_csv([header.split(","), *table]))["thrust"] == list(range(9000, 9020))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["wide", "newest first", "lines"]))
def test_logging_on_change_loses_nothing(seed, shape):
    random = np.random.default_rng(seed)
    changes = random.random((60, 4)) < [0.05, 1, 0.3, 0.1]
    changes[0] = True
    whole = (changes * random.integers(1, 9, changes.shape)).cumsum(axis=0)
    whole += [40, 2000, 9000, 30]
    if shape == "lines":
        table = [
            ["Tag", "Time", "Value"],
            *([list(TAGS)[k], at(int(n)), whole[n, k]] for n, k in np.argwhere(changes)),
        ]
    else:
        body = [[at(n), *row] for n, row in enumerate(np.where(changes, whole.astype(str), ""))]
        table = [["Time", *TAGS], *body[:: 1 if shape == "wide" else -1]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 400)
        patch.setattr(rows, "BATCH_CELLS", 70)
        found = read(as_csv(table)).columns
    order = found["time"].argsort()
    assert (
        np.column_stack([found[name][order] for name in TAGS.values()]).tolist() == whole.tolist()
    )


@pytest.mark.parametrize(
    "missing",
    [lambda n: n > 20, lambda n: n < 30, lambda n: n % 7 == 3, lambda n: n % 20 > 9],
    ids=["dies", "begins late", "drops out", "is blank in stops"],
)
def test_the_gaps_of_a_failing_sensor_stay(missing):
    table = ([at(n), 2000 + n, "" if missing(n) else 9000 + n] for n in range(60))
    result = read(as_csv([["Time", "Torque", "Thrust"], *table]))
    assert [value is None for value in result["thrust"]] == list(map(missing, range(60)))


def test_too_many_readings_are_refused_from_the_first_block(monkeypatch):
    monkeypatch.setattr(readings, "MAX_READINGS", 50)
    with pytest.raises(Refusal, match="over 50 readings"):
        read(SHAPES["WinCC"])


def test_plain_rows_may_have_a_quality_beside_each_reading():
    table = ([at(n), 2000 + n, 192, *((0, 24) if n == 1 else (9000 + n, 192))] for n in range(3))
    result = read(as_csv([["Time", "Torque", "Torque quality", "Thrust", "Quality"], *table]))
    assert list(result.columns) == ["time", "torque", "thrust"]
    assert (result["thrust"], result.unreadable) == ([9000, None, 9002], {"thrust": 1})


@pytest.mark.parametrize("blank", ["", "NULL", "NaN", "-"])
def test_busy_sensors_that_are_logged_on_change_are_held(blank):
    table = (
        [at(n), *(blank if n and n % every == 0 else start + n for start, every in columns)]
        for columns in [((41, 1), (2000, 7), (9000, 9), (40, 11))]
        for n in range(30)
    )
    result = read(as_csv([["Time", *TAGS], *table]))
    assert (result["ring"], result["torque"][6:9]) == ([41] * 30, [2006, 2006, 2008])


def test_the_greatest_values_of_a_ring_are_not_its_readings():
    headers = ["Ring", "Max_Torque", "Max_Thrust", "Mean_Torque", "Mean_Thrust"]
    result = read(as_csv([headers, [1, 3000, 12000, 2000, 9000], [2, 3001, 12001, 2001, 9001]]))
    assert (result["torque"], result["thrust"]) == ([2000, 2001], [9000, 9001])


@pytest.mark.parametrize(
    ("headers", "form"),
    [
        ("Date,Time", "%F|%H.%M.%S"),
        ("Date,Time", "D#%F|TOD#%T"),
        ("Day,Month,Year,Time", "%d|%B|%Y|%T"),
        ("Y,M,D,h,m,s", "%Y|%m|%d|%H|%M|%S"),
        ("PLC_Year,PLC_Month,PLC_Day,PLC_Hour,PLC_Minute,PLC_Second", "%Y|%m|%d|%H|%M|%S"),
        ("Time", "%T %d/%m/%Y"),
        ("Time", "%d%b%Y:%T"),
        ("Time", "%FT%TZ[UTC]"),
        ("Time", "%F 04:%M:%S EDT"),
        ("Time", "%Y%m%d%H%M%S000"),
        ("Time", "%d-%b-%y %I.%M.%S.000000 %p"),
        ("Time", "%d/%m/%Y %I:%M:%S a. m."),
    ],
)
def test_a_time_as_other_systems_write_it(headers, form):
    table = ([*at(n).strftime(form).split("|"), 2000 + n] for n in range(20))
    result = read(as_csv([[*headers.split(","), "Torque"], *table]))
    assert result["time"] == EXPECTED["time"].tolist()


def test_the_ticks_of_dotnet_are_no_nanoseconds():
    assert read("Time,Torque\n638460864000000000,2000\n638460864100000000,2010\n")["time"] == [
        utc("2024-03-15 08:00:00"),
        utc("2024-03-15 08:00:10"),
    ]


def test_the_quality_may_come_first():
    content = lines("Quality,Tag,Time,Value", lambda *x: ["Bad" if x[2] == 9000 else "Good", *x])
    assert read(content)["thrust"][:2] == [None, 9050]


def test_tonnes_are_questioned_in_a_log_with_no_advance():
    with pytest.raises(Refusal, match="as if it were in"):
        read(
            as_csv([["Time", "Torque", "Thrust"], *([at(n), 200 + n, 900 + n] for n in range(20))])
        )


def test_two_machines_are_not_mixed():
    def export(*machines):
        rows = [[name, *reading] for reading in READINGS for name in machines]
        return as_csv([["Machine", "Tag", "Time", "Value"], *rows])

    assert read(export("S-901"))["torque"] == EXPECTED["torque"]
    with pytest.raises(Refusal, match="both for S-901 and for S-902"):
        read(export("S-901", "S-902"))


def test_seconds_beside_a_date_are_the_days_only_if_they_count_up():
    def times(seconds):
        rows = [["2024-03-15", each, 2000 + n] for n, each in enumerate(seconds)]
        found = read(as_csv([["Date", "Seconds", "Torque"], *rows]))["time"]
        return [time - utc("2024-03-15 00:00:00") for time in found]

    assert times(range(28_800, 28_900, 10)) == list(range(28_800, 28_900, 10))
    assert times([1900, 2400, 2100, 2000, 2600, 1800]) == [0] * 6


def test_a_tag_that_is_named_as_a_column_of_its_table_is_read_again_alike():
    content = lines("Tag,Time,FIX.Thrust.F_CV", lambda tag, t, v: [f"FIX.{tag}.F_CV", t, v])
    first = read(content)
    assert read(content, first.mapping, imported=True)["thrust"] == EXPECTED["thrust"]
