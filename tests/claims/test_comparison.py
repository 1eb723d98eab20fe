"""Each expected figure is worked out by hand, or summed from the source's own file."""

import io
import re
from collections import Counter
from datetime import UTC, datetime

import openpyxl
import pytest

from benchmarks.data import DATA
from projects.claims.comparison import Comparison
from tests.api.calls import body, table
from tests.pages.test_progress import log

START = datetime(2026, 6, 1, 6, tzinfo=UTC)
public = pytest.mark.skipif(not DATA.is_dir(), reason="The public drives are absent.")


@pytest.mark.parametrize("way", [1, -1], ids=["rising", "falling"])
def test_a_worked_example_of_lost_days(api, browse, owner, tunnel, upload, way):
    """36 m in 3 days, all designed as II at 24 m a day: 1.5 days allowed, and 1.5 lost.

    The last 12 m were IV, at 8 m a day: 1.5 days in place of 0.5, so the ground cost 1.
    A breakdown cost 0.25. That leaves 2.75 days for ground worth 2.5, so the rate cost 0.25.
    """
    spells = [("boring", 20), ("stopped", 6), ("boring", 5), ("stopped", 36), ("boring", 5)]
    upload(tunnel, log(START, spells, direction=way))
    client, root, at = api(owner), f"/api/v1/tunnels/{tunnel.pk}", lambda m: 5000 + way * m
    for source, start, end, name in (
        ("design", -50, 500, "II"),
        ("mapped", -50, 24, "II"),
        ("mapped", 24, 40, "Ⅳ"),
    ):
        ends = sorted([at(start), at(end)])
        tunnel.ground.create(source=source, start=ends[0], end=ends[1], spelling=name)
    for name, rate, status in (("2", 24, 201), ("IV", 8, 201), ("Ⅳ", 9, 400), ("mud", 9, 400)):
        typed = {"tunnel": tunnel.pk, "ground_class": name, "metres_a_day": rate}
        assert client.post("/api/v1/contract-rates/", typed).status_code == status
    for code, first, last in (("breakdown", 20, 26), ("ground", 31, 67)):
        start, end = (START.timestamp() + 3600 * hour for hour in (first, last))
        tunnel.stop_entries.create(start=start, end=end, cause=tunnel.project.causes.get(code=code))

    found = client.get(f"{root}/ground/account/").json()
    lost = [found["lost_days"][key] for key in ("ground", "rate", "stops", "total", "taken")]
    assert lost == pytest.approx([1, 0.25, 0.25, 1.5, 3], abs=0.005)
    assert found["metres"]["II"] == pytest.approx({"II": 24, "IV": 12, "No class": 0}, abs=0.03)
    rows = table(client.get(f"{root}/ground/account.csv"))
    assert rows["ground_class"].to_list() == ["II", "IV"]
    figures = rows.select("design_metres", "mapped_metres", "boring_hours").to_numpy().ravel()
    assert figures == pytest.approx([36, 24, 20, 0, 12, 10], abs=0.03)
    part = table(client.get(f"{root}/ground/account.csv", {"start": at(20), "end": at(25)}))
    assert part["mapped_metres"].to_list() == pytest.approx([4, 1])

    file = io.BytesIO(body(client.get(f"{root}/ground/account.xlsx")))
    assert openpyxl.load_workbook(file)["Days"]["B8"].value.startswith("=SUM(Reaches!")
    book = openpyxl.load_workbook(file, data_only=True)
    titles, *reaches = book["Reaches"].values
    summed = sum(row[titles.index("Lost in all")] for row in reaches)
    assert summed == pytest.approx(book["Days"]["B8"].value) == pytest.approx(lost[3])

    pages = browse(owner)
    assert "over 12.0 of the 36.0 m" in pages.get(f"/tunnels/{tunnel.pk}/ground/account/").text
    behind = pages.get(f"/tunnels/{tunnel.pk}/ground/account/rings/?days=ground").text
    assert "of 12.0 m" in behind
    assert table(client.get(f"{root}/cycles.csv"))["ground_class"].to_list() == ["II", "IV", "IV"]
    stored = table(client.get(f"{root}/rows.csv"))
    assert (stored["ground_class"][-1], stored["design_class"][-1]) == ("IV", "II")


def test_labels_by_ring_reach_the_rings_that_the_logs_lack(api, owner, project, upload):
    tunnel = project.tunnels.create(name="T", ring_length=2)
    upload(tunnel, "Ring,Torque\n" + "".join(f"{n},900\n" for n in (1, 2, 3, 4, 9, 10)))
    tunnel.ground.create(axis="ring", start=1, end=6, spelling="II")
    tunnel.ground.create(axis="ring", start=7, end=10, spelling="V")
    assert [each["mapped_metres"] for each in Comparison(tunnel).classes] == pytest.approx([12, 8])
    rings = table(api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/rings.csv"))
    assert rings["ground_class"].to_list() == ["II"] * 4 + ["V"] * 2


def test_a_tunnel_with_no_rows_has_an_empty_account(api, browse, owner, tunnel):
    root = f"/tunnels/{tunnel.pk}/ground/account"
    assert body(api(owner).get(f"/api/v1{root}.csv")).startswith(b"ground_class,design_metres")
    assert body(api(owner).get(f"/api/v1{root}.xlsx")).startswith(b"PK")
    assert "0 reaches" in browse(owner).get(f"{root}/rings/").text
    assert "it needs" in browse(owner).get(f"{root}/").text


@public
def test_the_published_regular_and_exceptional_strokes(browse, owner, project, upload):
    machine = project.machines.create(name="M", diameter=7, cutter_radius=241.3, idle_torque=180)
    tunnel = project.tunnels.create(name="T", machine=machine)
    upload(tunnel, (DATA / "exports/strokes-synthetic.xlsx").read_bytes(), "strokes.xlsx")
    band = {"band": "", "band-regular_ratio_from": 0.35, "band-regular_ratio_to": 0.57}
    page = browse(owner).post(f"/tunnels/{tunnel.pk}/ground/account/", band, follow=True).text
    counts = dict(re.findall(r'advance=(\w+)">(\d+)<', page))
    assert counts == {"regular": "473", "exceptional": "116", "unknown": "0"}


@public
def test_yinsongs_metres_are_those_of_its_workbook(tunnel, upload):
    for path in sorted(DATA.glob("yinsong/d*.csv")):
        upload(tunnel, path.read_bytes(), path.name)
    [path] = DATA.glob("yinsong/*.xlsx")
    upload(tunnel, path.read_bytes(), path.name, kind="mapped")
    titles, *lines = openpyxl.load_workbook(path, data_only=True).active.values
    summed = Counter()
    for line in (dict(zip(titles, line, strict=True)) for line in lines if any(line)):
        low, high = sorted([line["起始桩号"], line["结束桩号"]])
        summed[line["修正围岩等级"]] += max(min(high, 71_131.29056) - max(low, 60_008.7124), 0)
    found = [each["mapped_metres"] for each in Comparison(tunnel).classes[:4]]
    assert found == pytest.approx([summed[n] for n in (2, 3, 4, 5)], abs=0.01)
