"""Real files, against what is known of them. None is part of the project."""

import csv
import json
from collections import Counter
from datetime import date

import numpy as np
import pytest

from benchmarks.data import DATA
from projects.drive.boring import boring
from projects.ground import Ground
from projects.reading.options import parse_mapping
from projects.reports import rings
from projects.reports.days import Days
from projects.reports.progress import Progress
from tests.logs.rows import of_rings, stored
from tests.reading.files import as_zip, utc

pytestmark = pytest.mark.skipif(
    not DATA.is_dir(), reason="The public drives are absent. Set CUTTERHEAD_DATA to their folder."
)


@pytest.fixture
def load(tunnel, upload):
    def send(pattern, **options):
        for path in sorted(DATA.glob(pattern)):
            job = upload(tunnel, path.read_bytes(), path.name, **options)
            assert job.status == "succeeded", job.message
            assert not job.log.report["rejected"]
        return stored(tunnel)

    return send


def test_slurry(tunnel, load):
    mapping = parse_mapping(json.loads((DATA / "slurry/mapping.json").read_text()))
    rows = load("slurry/*.zip", mapping=mapping)
    assert tunnel.row_count == 141_661
    assert rows["torque"].mean() == pytest.approx(2680, abs=0.5)
    assert rows["time"][0] == utc("2021-02-09 09:16:45")
    assert np.nanmin(rows["pitch"]) > -90
    assert tunnel.logs.get().report["gap_count"] > 200
    assert of_rings(tunnel, "ring") == list(range(635, 856))
    bores = (rows["torque"] > 0) & (rows["thrust"] > 0) & (rows["advance_speed"] > 0)
    means = [rows["torque"][bores & (rows["ring"] == ring)].mean() for ring in range(635, 856)]
    assert of_rings(tunnel, "torque_mean") == pytest.approx(means)
    whole = Progress(tunnel).whole()
    assert whole["metres"] == pytest.approx(355, rel=0.02)
    assert (whole["utilisation"], whole["no_data_hours"]) == (pytest.approx(0.2, abs=0.005), 0)
    assert (whole["ring_builds"], round(whole["ring_build_minutes"])) == (220, 55)


def test_hard_rock_machine_a(tunnel, load):
    rows = load("hardrock/machine-a/*.csv")
    assert (tunnel.row_count, boring(rows).sum()) == (29_164, 27_451)
    assert {"rpm", "penetration", "rpm_setpoint"} < rows.keys()
    assert rows["chainage"][0] > rows["chainage"][-1]
    assert of_rings(tunnel, "ring") == []
    files = np.split(rows["stroke"], np.flatnonzero(np.diff(rows["time"]) > 3600) + 1)
    cycles = rings.cycles(tunnel)
    assert cycles["metres"] == pytest.approx([(s[-1] - s[0]) / 1000 for s in files], rel=0.05)
    assert (cycles["end_time"] - cycles["start_time"]).max() < 2 * 3600
    for day, stroke in ((date(2020, 12, 30), 1.72), (date(2021, 8, 30), 1.71)):
        assert Days.of(tunnel, day, day).total["metres"] == pytest.approx(stroke, abs=0.01)
    weeks = Progress(tunnel).periods("week", 100)
    assert sum(week["metres"] for week in weeks) == pytest.approx(np.ptp(rows["chainage"]), abs=0.1)


def test_hard_rock_machine_b_in_one_zip(tunnel, upload):
    members = {path.name: path.read_bytes() for path in DATA.glob("hardrock/machine-b/*.csv")}
    upload(tunnel, as_zip(members), "cycles.zip")
    assert tunnel.row_count == sum(len(text.splitlines()) - 1 for text in members.values())
    assert tunnel.order == "time"


def test_labelled_cycles(tunnel, load):
    rows = load("hardrock/labelled-cycles.csv")
    assert (tunnel.order, tunnel.row_count) == ("row", 6242)
    assert np.bincount(Ground(tunnel).mapped(rows)[:5709]).tolist() == [1101, 3405, 969, 234]


def test_yinsong_with_its_rock_classes(tunnel, load):
    load("yinsong/d*.csv")
    rows = load("yinsong/*.xlsx", kind="mapped")
    assert (tunnel.order, tunnel.row_count) == ("falling_chainage", 2938)
    assert rows["chainage"][[0, -1]] == pytest.approx([71_131, 60_009], abs=1)
    assert {"torque", "thrust", "rpm", "advance_speed", "penetration"} < rows.keys()
    ground = Ground(tunnel)
    assert (len(ground.intervals), sum(map(len, ground.spellings.values()))) == (275, 13)
    counts = Counter(ground.classes[index] for index in ground.mapped(rows) if index >= 0)
    assert counts.total() == 2936
    assert counts == pytest.approx({"II": 64, "III": 1134, "IV": 1298, "V": 440}, abs=10)


@pytest.mark.parametrize("name", ["haitai", "project-14"])
def test_shields(tunnel, load, name):
    rows = load(f"shields/{name}.csv")
    with (DATA / f"shields/{name}.csv").open(encoding="utf-8-sig") as file:
        logged = sorted(csv.DictReader(file), key=lambda row: float(row["Ring.No"]))
    assert rows["torque"].tolist() == [abs(float(row["CH.Torque"])) for row in logged]
    assert set(rows) == {"ring", "torque", "thrust", "rpm", "advance_speed", "contact_force"}


def test_ring_report(tunnel, load):
    load("exports/ring-report-gbk.csv")
    assert (tunnel.order, tunnel.row_count) == ("time", 461)
    assert (of_rings(tunnel, "ring")[0], of_rings(tunnel, "torque_mean")[0]) == (5, 1290)
    assert sum(of_rings(tunnel, "metres")) == pytest.approx(674, abs=0.5)
    assert Progress(tunnel).whole()["rings"] == 461


def test_one_wrong_chainage_among_hourly_rows(tunnel, load):
    load("cases/chainage-reset.csv")
    assert [day["metres"] for day in Progress(tunnel).periods("day", 9)] == pytest.approx([12, 6])


def test_four_drives(tunnel, upload, load):
    name = "exports/four-drives-units-row.xlsx"
    choices = upload(tunnel, (DATA / name).read_bytes()).question["choices"]
    assert len(choices) == 4
    rows = load(name, answers={"sheet": choices[1]["value"]})
    assert (tunnel.row_count, rows["ring"][0], "torque" in rows) == (461, 5, False)


def test_title_row(tunnel, load):
    rows = load("exports/title-row-decimal-comma.csv")
    assert (tunnel.row_count, rows["rpm"][0]) == (1197, 1.3)


def test_plc(tunnel, load):
    rows = load("exports/plc-321-columns.csv")
    log = tunnel.logs.get()
    assert (tunnel.row_count, log.mapping["刀盘转矩"]["name"]) == (975, "torque")
    assert rows["rpm"].max() == pytest.approx(4.6, abs=0.1)
    assert any("706 rpm" in note for note in log.report["notes"])


def test_strokes(tunnel, load):
    rows = load("exports/strokes-synthetic.xlsx")
    assert (tunnel.row_count, round(rows["torque"][0], 1)) == (589, 1665.7)
