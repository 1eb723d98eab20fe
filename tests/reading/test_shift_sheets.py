import datetime as dt
import io

import pytest

from projects.errors import Refusal
from projects.reading.options import Options
from projects.reading.sheets.shifts import read_shift_sheet
from tests.reading.files import as_csv, as_xlsx, utc

HEADERS = ["Date", "Shift", "From", "To", "Cause", "Remark"]
LINES = [
    ["2024-03-15", "Day", "08:10", "09:30", "Cutter change", "No. 31"],
    ["2024-03-15", "Night", "19:30", "20:00", "Belt extension", ""],
    ["2024-03-15", "Night", "23:30", "00:45", "Survey", ""],
    ["2024-03-15", "Night", "02:00", "06:00", "Waiting for train", ""],
    ["2024-03-16", "Day", "06:00", "06:30", "Handover", ""],
]
RIGHT = [
    (utc(f"2024-03-{start}") - 3600, utc(f"2024-03-{end}") - 3600)
    for start, end in [
        ("15 08:10", "15 09:30"),
        ("15 19:30", "15 20:00"),
        ("15 23:30", "16 00:45"),
        ("16 02:00", "16 06:00"),
        ("16 06:00", "16 06:30"),
    ]
]


def read(content, name="sheet.csv", **mapping):
    content = content.encode() if isinstance(content, str) else content
    given = {header: {"channel": field} for field, header in mapping.items()}
    options = Options(time_zone="Europe/Berlin")
    return read_shift_sheet(lambda: io.BytesIO(content), name, given, options, dt.time(6))


def spelt(change, headers=HEADERS):
    return [headers, *(change(*line) for line in LINES)]


def minutes(start, end):
    return (dt.datetime.strptime(end, "%H:%M") - dt.datetime.strptime(start, "%H:%M")).seconds // 60


SPELLINGS = {
    "plain": as_csv([HEADERS, *LINES]),
    "titled": "Shift report\nEast drive\n\n" + as_csv([HEADERS, *LINES]).replace(",", ";"),
    "german": as_csv(
        spelt(
            lambda d, s, a, b, *rest: [
                f"{d[8:]}.03.2024",
                s,
                a.replace(":", "."),
                b.replace(":", "."),
                *rest,
            ],
            ["DATUM", "SCHICHT", "VON", "BIS", "URSACHE", "BEMERKUNG"],
        )
    ),
    "no colons": as_csv(
        spelt(lambda d, s, a, b, *r: [d, s, a.replace(":", ""), b.replace(":", ""), *r])
    ),
    "no shift": as_csv(spelt(lambda d, _, *rest: [d, *rest], [HEADERS[0], *HEADERS[2:]])),
    "date once": as_csv([HEADERS, LINES[0], *(["", *line[1:]] for line in LINES[1:4]), LINES[4]]),
    "one column": as_csv(
        spelt(lambda d, s, a, b, c, _: [d, s, f"{a}-{b}", c], ["Date", "Shift", "Time", "Reason"])
    ),
    "duration": as_csv(
        spelt(
            lambda d, s, a, b, c, _: [d, s, a, minutes(a, b), c],
            ["Date", "Shift", "Start", "Duration (min)", "Delay"],
        )
    ),
    "stamps": as_csv(
        [
            ["Start", "End", "Cause"],
            *(
                [*(dt.datetime.fromtimestamp(t, dt.UTC).isoformat() for t in ends), "x"]
                for ends in RIGHT
            ),
        ]
    ),
    "each line's own date": as_csv(
        [["Date", "From", "To", "Cause"]]
        + [[d if a != "02:00" else "2024-03-16", a, b, c] for d, _, a, b, c, _ in LINES]
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_sheet_however_it_is_typed(spelling):
    sheet = read(SPELLINGS[spelling])
    assert ([line[:2] for line in sheet.lines], sheet.rejected) == (RIGHT, [])


def test_a_workbook_with_real_dates_and_times():
    def typed(day, shift, start, end, *rest):
        return [dt.date.fromisoformat(day), shift, *map(dt.time.fromisoformat, (start, end)), *rest]

    sheet = read(as_xlsx(Shifts=spelt(typed)), "sheet.xlsx")
    assert [line[:2] for line in sheet.lines] == RIGHT
    assert sheet.lines[0][2:] == ("Cutter change", "No. 31")


def test_lines_that_cannot_be_right_are_listed_and_boring_is_passed_over():
    wrong = [["10:30", "10:00", "Slip"], ["soon", "11:00", "Vague"], ["12:00", "13:00", ""]]
    extra = [["2024-03-16", "Day", *line, ""] for line in [*wrong, ["13:00", "14:00", "Mining"]]]
    sheet = read(as_csv([HEADERS, *LINES, *extra]))
    assert ([line for line, _ in sheet.rejected], len(sheet.lines)) == ([7, 8, 9], 5)


def test_headers_that_are_not_known_are_asked_for():
    content = as_csv([["Date", "Shift", "From", "To", "Why", "Remark"], *LINES])
    with pytest.raises(Refusal, match="mapping"):
        read(content)
    assert read(content, cause="Why").lines[0].cause == "Cutter change"


@pytest.mark.parametrize(
    ("typed", "start", "minutes"),
    [
        ("Date,Stop,Start,Cause of delay|15.03.2024,8:10 AM,1 PM,A", "15 08:10", 290),
        ("Date,From,End date,To,Cause|15.03.2024,22:00,18.03.2024,06:00,A", "15 22:00", 3360),
        ("Date,From,To,Hours,Cause|15.03.2024,22:00,06:00,56,A", "15 22:00", 3360),
        ("Date,From,To,Duration,Cause|15.03.2024,08:00,09:00,3600,A", "15 08:00", 60),
        ("Date,Start,Duration,Cause|15.03.2024,07:00,1e300,B|,08:00,5,A", "15 08:00", 5),
        ("Date,Start,Duration,Cause|15.03.2024,08:00,1.5 h,A", "15 08:00", 90),
        ("Date,Start,Duration,Cause|15.03.2024,08:00,1h 20m,A", "15 08:00", 80),
        ("Date,Start,Duration (s),Cause|15.03.2024,08:00,1800,A", "15 08:00", 30),
        ("Date,From,To,Cause|15.03.2024,8.25,9.75,A", "15 08:15", 90),
        ("Date,From,To,Cause|15.03.2024,2330,30,A", "15 23:30", 60),
        ("Date:,15.03.2024||From,To,Remarks|22:00,23:00,A|23:00,23:10,B", "15 22:00", 60),
        ("Date,Time,Activity|15.03.2024,08:00,A|15.03.2024,08:40,Boring ring 7", "15 08:00", 40),
        ("Date,Shift,From,To,Cause|15.03.2024,Early,05:45,06:30,A", "15 05:45", 45),
        # The order of the lines shows that each has its own date.
        (
            "Date,Shift,From,To,Cause|15.03.2024,N,2:00,3:00,A|15.03.2024,D,8:00,9:00,B",
            "15 02:00",
            60,
        ),
        ("Date,From,To,Cause|15.03.2024,06:00,06:00,A", "15 06:00", 1440),
        ("Date,From,To,Cause|15.03.2024,09:00,09:00,Slip|〃,10:00,10:05,A", "15 10:00", 5),
    ],
)
def test_a_stop_as_people_type_it(typed, start, minutes):
    line = read(typed.replace("|", "\n") + "\n").lines[0]
    assert line[:3] == (at := utc(f"2024-03-{start}") - 3600, at + 60 * minutes, "A")
