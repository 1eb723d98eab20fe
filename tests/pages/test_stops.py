"""Stops and their causes. Each expected figure is worked out by hand."""

import io
import re
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest

from tests.api.calls import body, send_file, table
from tests.logs.rows import correct, text_of
from tests.reading.files import utc

START = utc("2024-03-15 18:00")
SHEET = """Date,Shift,From,To,Cause,Remark
2024-03-15,Night,22:30,01:00,Conveyor breakdown,Torn belt
2024-03-15,Night,23:00,23:20,Survey,
2024-03-15,Night,02:00,02:20,Tea,
"""


def shift(state=0):
    """From 18:00 to 06:00: eight rings, each of 30 minutes' boring and 30 of building.

    In the fifth, the machine stands from 22:15 to 02:15.
    """
    spells = [(1, 30, 1), (0, 30, 0)] * 4 + [(1, 15, 1), (0, 240, 0), (1, 15, 0), (0, 30, 0)]
    spells += [(1, 30, 1), (0, 30, 0)] * 3
    bores = np.repeat([float(spell[0]) for spell in spells], [spell[1] for spell in spells])
    ring = np.repeat(np.cumsum([spell[2] for spell in spells]), [spell[1] for spell in spells])
    minute = np.arange(len(bores))
    loads = {"torque": 1500 * bores, "thrust": 9000 * bores, "advance_speed": 50 * bores}
    return {
        "time": START + 60.0 * minute,
        "ring": ring,
        **loads,
        "plc": state * (minute // 60 == 5),
    }


@pytest.fixture
def night(tunnel, upload):
    def on_the_wall_clock(found):
        return f"{datetime.fromtimestamp(int(found[1]), UTC):%F %T}"

    upload(tunnel, re.sub(r"(?m)^(\d+)\.0", on_the_wall_clock, text_of(shift(7))))
    return tunnel


def delays(client, tunnel):
    """The parts of the long stop."""
    stops = table(client.get(f"/api/v1/tunnels/{tunnel.pk}/stops.csv")).filter(stop=5)
    return [
        (start[11:16], minutes, cause)
        for start, minutes, cause in stops["start", "minutes", "cause"].rows()
    ]


def test_stops_are_found_and_ring_building_is_told_from_a_delay(api, viewer, night):
    stops = table(api(viewer).get(f"/api/v1/tunnels/{night.pk}/stops.csv"))
    assert stops.columns[:5] == ["start", "end", "minutes", "ring", "cause"]
    assert stops.row(0)[:5] == (
        "2024-03-15T18:30:00+00:00",
        "2024-03-15T19:00:00+00:00",
        30,
        1,
        "Ring building",
    )
    assert stops.filter(cause="Ring building")["minutes"].to_list() == [30] * 7
    assert delays(api(viewer), night) == [("22:15", 240, "Not explained")]


def test_a_sheet_gives_causes_that_outlive_a_mend(api, editor, night, work):
    client = api(editor)
    assert send_file(client, f"tunnels/{night.pk}/shift-log/", SHEET).status_code == 202
    work()
    right = [
        ("22:15", 15, "Not explained"),
        ("22:30", 30, "Conveyor breakdown"),
        ("23:00", 20, "Survey"),
        ("23:20", 100, "Conveyor breakdown"),
        ("01:00", 60, "Not explained"),
        ("02:00", 15, "Tea"),
    ]
    assert delays(client, night) == right
    total = client.get(f"/api/v1/tunnels/{night.pk}/time-use/").json()["total"]
    assert (total["utilisation"], total["availability"]) == pytest.approx((4 / 12, 1 - 130 / 720))
    correct(night.logs.get(kind="file"), work, {"thrust": {"channel": "thrust", "unit": "tf"}})
    client.patch(f"/api/v1/tunnels/{night.pk}/", {"time_zone": "Asia/Singapore"})
    work()
    assert delays(client, night) == right
    client.delete(f"/api/v1/logs/{night.logs.get(kind='shifts').pk}/")
    work()
    assert delays(client, night) == [("22:15", 240, "Not explained")]


def test_two_taps_give_a_cause_and_a_stop_can_be_split(api, browse, editor, project, night, work):
    pages, cutters = browse(editor), project.causes.get(code="cutters").pk

    def link():
        page = pages.get(f"/tunnels/{night.pk}/time/").text
        [(address, _)] = re.findall(r'<li><a href="([^"]+)">\s*<span>15 Mar 2024, (22:15)', page)
        return address.replace("&amp;", "&")

    assert (
        "within the stop" in pages.post(link(), {"splitting": "", "split": "2024-03-15T20:00"}).text
    )
    pages.post(link(), {"splitting": "", "split": "2024-03-16T01:00"})
    pages.post(link(), {"cause": cutters, "remark": "Two discs"})
    right = [("22:15", 165, "Cutters"), ("01:00", 75, "Not explained")]
    assert delays(api(editor), night) == right
    assert "Cutters: 2.8 h" in pages.get(night.get_absolute_url()).text
    api(editor).patch(f"/api/v1/tunnels/{night.pk}/", {"time_zone": "Asia/Singapore"})
    work()
    assert delays(api(editor), night) == right


def test_a_stop_that_goes_on_keeps_the_cause_it_was_given(
    api, browse, editor, project, tunnel, upload
):
    rows = shift()
    upload(tunnel, text_of({name: values[:300] for name, values in rows.items()}))
    cause = {"cause": project.causes.get(code="survey").pk}
    browse(editor).post(f"/tunnels/{tunnel.pk}/time/stop/?at={START + 60 * 280}", cause)
    upload(tunnel, text_of(rows))
    assert delays(api(editor), tunnel) == [("22:15", 240, "Survey")]


def test_a_rule_takes_causes_from_the_plc(api, editor, project, night):
    client, rest = api(editor), project.causes.get(code="rest").pk
    client.patch(f"/api/v1/tunnels/{night.pk}/", {"state_column": "plc"})
    client.post("/api/v1/cause-rules/", {"tunnel": night.pk, "value": 7, "cause": rest})
    assert delays(client, night)[1] == ("23:00", 60, "Planned rest")
    [line] = client.get("/api/v1/time-use/").json()
    assert line["utilisation"] == pytest.approx(4 / 11)


def test_the_tree_is_a_projects_own(api, editor, project):
    client, tree = api(editor), {cause.code: cause.pk for cause in project.causes.all()}
    new = {"project": project.pk, "name": "Bearing", "parent": tree["breakdown"]}
    child = client.post("/api/v1/causes/", new).json()["id"]
    for wrong in ({"name": "BEARING"}, {"name": "Seal", "parent": child}):
        assert client.post("/api/v1/causes/", new | wrong).status_code == 400
    removed = [
        client.delete(f"/api/v1/causes/{tree[code]}/") for code in ("rest", "breakdown", "survey")
    ]
    assert [answer.status_code for answer in removed] == [400, 400, 204]


def test_all_of_it_downloads_as_excel(api, viewer, night):
    night.ground.create(axis="ring", start=1, end=4, spelling="II")
    answer = api(viewer).get(f"/api/v1/tunnels/{night.pk}/time-use.xlsx")
    book = openpyxl.load_workbook(io.BytesIO(body(answer)))
    headers, *rows = book["By ground"].values
    found = [dict(zip(headers, row, strict=True)) for row in rows]
    assert [(row["Name"], round(row["Utilisation"], 6)) for row in found] == [
        ("II", 0.5),
        ("Not mapped", 0.25),
    ]
    assert (book["Stops"].max_row, book["By shift"].max_row) == (10, 2)
