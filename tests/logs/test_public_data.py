"""Real files, against what is known of them. None is part of the project."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from benchmarks.data import DATA
from projects.drive.boring import boring
from projects.ground import Ground
from projects.reading.options import parse_mapping
from tests.logs.rows import stored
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
    rings = list(tunnel.rings.all())
    assert (rings[0].ring, rings[-1].ring) == (635, 855)
    bores = (rows["torque"] > 0) & (rows["thrust"] > 0) & (rows["advance_speed"] > 0)
    means = [rows["torque"][bores & (rows["ring"] == ring.ring)].mean() for ring in rings]
    assert [ring.torque_mean for ring in rings] == pytest.approx(means)


def test_hard_rock_machine_a(tunnel, load):
    rows = load("hardrock/machine-a/*.csv")
    assert (tunnel.row_count, boring(rows).sum()) == (29_164, 27_451)
    assert {"rpm", "penetration", "rpm_setpoint"} < rows.keys()
    assert rows["chainage"][0] > rows["chainage"][-1]
    assert not tunnel.rings.filter(ring=-1).exists()
    assert tunnel.summary.drive["cycles"] == 13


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
    assert tunnel.rings.get(ring=5).torque_mean == 1290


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
