import pytest

from projects.errors import Refusal
from projects.reading.labels.classes import classify, guess_scheme
from tests.reading.files import as_xlsx, labels, utc


@pytest.mark.parametrize(
    "content",
    [
        "From,To,Class\n1200,1250.5,III\n1250.5,1300,IV\n",
        "From (km),To (km),Rock class\n1.2,1.2505,III\n1.2505,1.3,IV\n",
        "From,To,Class\n1200 m,1250.5 m,III\n1250.5 m,1300 m,IV\n",
        "Station von;Station bis;Gebirgsklasse\n1250,5;1200;III\n1300;1250,5;IV\n",
        "起始桩号,结束桩号,岩性,围岩等级\nK1+200,K1+250.5,灰岩,III\nK1+250.5,K1+300,灰岩,IV\n".encode(
            "gbk"
        ),
        "Chainage,Ground\nK1+200~K1+250.5,III\nK1+250.5~K1+300,IV\n",
        as_xlsx(
            Faces=[
                ["Geology"],
                ["Start", "End", "Class"],
                [1200, 1250.5, "III"],
                [1250.5, 1300, "IV"],
            ]
        ),
    ],
    ids=["plain", "kilometres", "units in cells", "reversed", "stations", "spans", "workbook"],
)
def test_intervals_of_chainage_are_read_however_they_are_written(content):
    found = labels(content)
    assert found.axis == "chainage"
    assert [i[:3] for i in found.intervals] == [(1200, 1250.5, "III"), (1250.5, 1300, "IV")]


def test_only_intervals_against_the_drive_s_direction_are_remarked_on():
    falling = "From (m),To (m),Class\n900,800,II\n800,700,III\n"
    assert not any("turned" in note for note in labels(falling).notes)
    assert labels(falling + "600,700,IV\n").notes[-1].endswith("turned round: 1.")


def test_rings_are_read_singly_or_in_runs():
    assert labels("Ring,Ground\n5,rock\n6,soil\n").intervals[1][:3] == (6, 6, "soil")
    runs = labels("From ring,To ring,Ground\n1,9,rock\n10,20,soil\n")
    assert (runs.axis, runs.intervals[1][:2]) == ("ring", (10, 20))


def test_an_interval_of_dates_takes_in_its_last_day():
    [interval] = labels("Start date,End date,Class\n2024-03-01,2024-03-02,III\n").intervals
    assert interval.start == utc("2024-03-01")
    assert interval.end == pytest.approx(utc("2024-03-03"), abs=0.01, rel=0)


def test_a_face_holds_until_the_next_on_a_falling_chainage():
    found = labels("Chainage,Class\n900,II\n880,III\n850,IV\n")
    assert [i[:2] for i in found.intervals] == [(880, 900), (850, 880), (850, 850)]


def test_rows_without_a_place_or_a_class_are_rejected_by_line():
    found = labels("From,To,Class\n0,10,II\n10,20,II\n20,?,III\n30,40,\n40,50,IV\n")
    assert [line for line, _ in found.rejected] == [4, 5]


def test_positions_that_may_be_rings_are_asked_about():
    content = "From,To,Class\n1,9,II\n10,20,III\n"
    with pytest.raises(Refusal, match="rings or chainages"):
        labels(content)
    assert labels(content, {"From": {"channel": "from", "unit": "ring"}}).axis == "ring"


@pytest.mark.parametrize(
    ("scheme", "name", "spellings"),
    [
        ("rock-class", "III", ["Ⅲb", "IIIb", "iii", "III.", "3", "Class III", "Ⅲ级", "ＩＩＩ"]),
        ("rock-class", "IV", ["Ⅳ偏好", "IV", "4.0"]),
        ("rock-class", None, ["III-IV", "granite", "7"]),
        ("weathering", "rock", ["GI", "G II", "Rock"]),
        ("weathering", "gravel", ["GIII", "GIII-GIV"]),
        ("weathering", "soil", ["GV", "GVI"]),
        ("weathering", "mixed", ["Mixed face", "GII/GV"]),
        ("own", "stiff clay", ["Stiff  clay", "STIFF CLAY."]),
    ],
)
def test_spellings_of_one_class_merge(scheme, name, spellings):
    assert {classify(spelling, scheme) for spelling in spellings} == {name}


def test_the_scheme_follows_from_the_spellings():
    assert guess_scheme(["Ⅱ", "IIIb", "V"]) == "rock-class"
    assert guess_scheme(["GI", "GIV", "mixed"]) == "weathering"
    assert guess_scheme(["0", "1", "2", "3"]) == "own"


@pytest.mark.parametrize(
    "table",
    [
        "Start chainage,Length,Class|1200,50,II|1250,40,IV",
        "From,To,Class|1200,1250,II|,1290,IV",
        "Chainage,Class|K1+200~+250,II|K1+250~+290,IV",
        "Chainage,Class|CH 1200 - CH 1250,II|Ch.1250 - Ch.1290,IV",
        "From,To,Actual class,Design class|1200,1250,III,II|1250,1290,V,IV",
    ],
)
def test_a_design_profile_as_people_type_it(table):
    found = labels(table.replace("|", "\n"), design=True).intervals
    assert [each[:3] for each in found] == [(1200, 1250, "II"), (1250, 1290, "IV")]
