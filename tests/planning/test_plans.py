"""Each expected figure here is worked out by hand in the test."""

import json
import math
from contextlib import closing
from datetime import UTC, datetime, timedelta

import plotly.graph_objects as go
import pytest
from django.db import connections, transaction

from projects.accounts.members import add_project
from projects.reports.progress import Progress

# Rings a day, torque, thrust and advance speed. A ring is 1.5 m, and the rpm is 5.
GROUND = {"II": (8, 2000, 9000, 50), "V": (2, 500, 4000, 25)}
PROFILE = [{"ground_class": "2", "metres": 120}, {"ground_class": "Ⅴ", "metres": 30}]


def log(*days_in, timed=True):
    """A row for each ring, from Monday 1 June 2026."""
    lines = ["Time,Ring,Chainage,Torque,Thrust,RPM,Advance speed,Ground class"]
    moment = datetime(2026, 6, 1, 6, tzinfo=UTC)
    for name, days in days_in:
        rings, torque, thrust, speed = GROUND[name]
        for _ in range(rings * days):
            ring = len(lines)
            lines.append(
                f"{moment.isoformat()},{ring},{1.5 * ring},{torque},{thrust},5,{speed},{name}"
            )
            moment += timedelta(days=1 / rings)
    return "\n".join(line if timed else line.partition(",")[2] for line in lines)


@pytest.fixture
def earlier(project, upload):
    machine = project.machines.create(name="Old", diameter=5, type="gripper")
    tunnel = project.tunnels.create(name="Earlier", machine=machine)
    assert upload(tunnel, log(("II", 8), ("V", 15))).status == "succeeded"
    return tunnel


@pytest.fixture
def plan(api, owner, tunnel, earlier):
    """Adds one, and gives its address or the refusal."""

    def add(by=owner, **changed):
        sent = {"tunnel": tunnel.pk, "name": "A", "length": 150, "start": "2027-03-01"}
        sent |= {"profile": PROFILE, "sources": [earlier.pk]} | changed
        answer = api(by).post("/api/v1/plans/", {k: v for k, v in sent.items() if v is not None})
        return (
            f"/api/v1/plans/{answer.json()['id']}/"
            if answer.status_code == 201
            else str(answer.json())
        )

    return add


def test_each_class_has_the_loads_and_the_rate_of_its_rings(api, owner, project, plan):
    """120 m at 12 m a day and 30 m at 3 m a day take 20 days: four weeks of five."""
    machine = project.machines.create(name="New", diameter=5, max_torque=2200, max_thrust=20_000)
    found = api(owner).get(plan(machine=machine.pk, working_days="12345") + "figures/").json()
    hard, weak = found["classes"]
    assert [hard["ground_class"], weak["ground_class"]] == ["II", "V"]
    assert [hard[name]["mean"] for name in ("torque", "thrust")] == pytest.approx([2000, 9000])
    assert weak["penetration"] == pytest.approx({"low": 5, "mean": 5, "high": 5})
    assert [(b["drive"], b["count"]) for b in hard["basis"] + weak["basis"]] == [
        ("Earlier", 64),
        ("Earlier", 30),
    ]
    assert found["working_days"]["mean"] == pytest.approx(20, rel=0.01)
    assert found["boring_hours"]["mean"] == pytest.approx(120 / 3 + 30 / 1.5, rel=0.01)
    assert found["finish"]["likely"] == "2027-03-26"
    joules = 2 * math.pi * (2000 * 120 / 0.010 + 500 * 30 / 0.005)
    assert found["energy"] == pytest.approx(joules / 3600, rel=0.001)
    assert (found["near_torque_limit"], found["near_thrust_limit"]) == pytest.approx((0.8, 0))
    assert (found["untested"], found["notes"]) == (False, [])


def test_twice_the_diameter_follows_the_stated_physics_and_says_so(api, owner, project, plan):
    machine = project.machines.create(name="Large", diameter=10)
    found = api(owner).get(plan(machine=machine.pk) + "figures/").json()
    loads = [found["classes"][0][name]["mean"] for name in ("torque", "thrust", "penetration")]
    assert loads == pytest.approx([8000, 18_000, 10])
    # The 60 hours of boring double, and the stops stay.
    assert found["working_days"]["mean"] == pytest.approx(22.5, rel=0.01)
    assert found["untested"]
    assert "Untested" in found["notes"][0]


def test_what_cannot_be_planned_is_refused(api, owner, plan):
    unmet = [{"ground_class": "IV", "metres": 9}]
    assert "in the class “IV”" in plan(profile=unmet)
    assert "more than the length" in plan(length=100)
    assert "Choose from 1" in plan(sources=[])
    assert "between 1950" in plan(start="9999-12-31")
    assert "over 50 years" in plan(length=200_000, utilisation=0.01)
    assert api(owner).patch(plan(), {"profile": [{"metres": 1}]}).status_code == 400


def test_a_drive_with_no_times_needs_a_utilisation(api, owner, project, upload, plan):
    untimed, client = project.tunnels.create(name="Untimed"), api(owner)
    upload(untimed, log(("II", 8), ("V", 15), timed=False))
    address = plan(sources=[untimed.pk])
    assert client.get(address + "figures/").json()["finish"] is None
    assert "Give a utilisation" in client.post(address + "adopt/").text
    client.patch(address, {"utilisation": 0.25})
    assert client.get(address + "figures/").json()["working_days"]["mean"] == pytest.approx(10)


def test_the_design_profile_is_read_from_the_launch(api, owner, tunnel, upload, plan):
    upload(tunnel, "From,To,Class\n1000,1030,V\n1030,1200,II\n", kind="design")
    api(owner).patch(f"/api/v1/tunnels/{tunnel.pk}/", {"start_chainage": 1130})
    profile = api(owner).get(plan(profile=None) + "figures/").json()["profile"]
    assert [(s["ground_class"], s["metres"]) for s in profile] == [("II", 100), ("V", 30), ("", 20)]


def test_the_programme_and_the_finish_know_of_the_ground_to_come(api, owner, tunnel, upload, plan):
    """After six days in class II, 48 m of it and 30 m of V take 4 + 10 days, and not 6.5."""
    plan(name="Not chosen")
    address, client = plan(start="2026-06-01"), api(owner)
    client.patch(f"/api/v1/tunnels/{tunnel.pk}/", {"length": 150, "start_chainage": 0})
    upload(tunnel, log(("II", 6)))
    assert str(Progress(tunnel).finish["likely"]) == "2026-06-13"
    assert client.post(address + "adopt/").json()["adopted"]
    tunnel.refresh_from_db()
    drive = Progress(tunnel)
    assert (str(tunnel.planned_finish), drive.finish["by_ground"]) == ("2026-06-20", True)
    assert str(drive.finish["likely"]) == "2026-06-20"
    assert drive.standing()["days_ahead"] == pytest.approx(1 / 8, abs=0.01)
    client.post(plan(name="B", profile=PROFILE[:1], length=120) + "adopt/")
    assert not client.get(address).json()["adopted"]
    assert not tunnel.milestones.exists()


def test_another_project_needs_a_share_of_rates(api, browse, owner, outsider, earlier, plan):
    theirs, giver, taker = add_project(outsider, "Tender"), api(owner), api(outsider)
    bid = {"by": outsider, "tunnel": theirs.tunnels.create(name="Bid").pk}
    assert "not shared" in plan(**bid)
    rates = giver.post(f"/api/v1/tunnels/{earlier.pk}/rates/").json()["id"]
    assert "not shared" in plan(**bid, sources=[], knowledge=[rates])
    share = giver.post("/api/v1/shares/", {"knowledge": rates, "code": str(theirs.code)}).json()
    assert "not shared" in plan(**bid)
    address = plan(**bid, sources=[], knowledge=[rates])
    found = taker.get(address + "figures/").json()
    assert found["working_days"] == giver.get(plan() + "figures/").json()["working_days"]
    assert found["classes"][0]["basis"][0]["shared_by"] == "Harbour link"
    assert giver.get(f"/api/v1/knowledge/{rates}/file/").status_code == 400
    for user, project in ((owner, earlier.project), (outsider, theirs)):
        assert "table of rates" in browse(user).get(f"/projects/{project.pk}/knowledge/").text
    giver.delete(f"/api/v1/shares/{share['id']}/")
    assert "not shared" in taker.get(address + "figures/").text
    assert "not shared" in browse(outsider).get(f"/tunnels/{bid['tunnel']}/plans/").text


def test_a_few_rings_of_a_class_leave_no_trace_in_the_rates(api, owner, project, upload):
    tunnel = project.tunnels.create(name="Short")
    upload(tunnel, log(("II", 8), ("V", 2)))
    api(owner).post(f"/api/v1/tunnels/{tunnel.pk}/rates/")
    kept = json.loads(bytes(tunnel.knowledge.get().data))[1]["experience"]
    assert {name: set(each["groups"]["torque"]) for name, each in kept.items()} == {
        "ii": {2000},
        "": {2000},
    }


def test_alternatives_are_typed_and_set_side_by_side(browse, owner, tunnel, earlier):
    client, address = browse(owner), f"/tunnels/{tunnel.pk}/plans/"
    sent = {"length": 1200, "own": earlier.pk, "start": "2027-03-01", "days": list("1234567")}
    assert (
        "is not a class and its"
        in client.post(address, sent | {"name": "x", "ground": "II 1,5"}).text
    )
    for name, ground in (("Hard", "II 1,200 m"), ("Weak", "V, 1200")):
        page = client.post(address, sent | {"name": name, "ground": ground}).url
    assert "about 400 working days" in client.get(page).text
    assert client.post(page, sent | {"name": "Mixed", "ground": "II 600\nV\t600"}).url == page
    listed = client.get(address).text
    assert all(words in listed for words in ("Hard", "100<br><small>", "Mixed", "250<br><small>"))
    chart = client.get(f"{page}charts/line.json").json()
    drawn = {trace.name: trace for trace in go.Figure(chart["data"], chart["layout"]).data}
    assert (drawn["Torque"].x, drawn["Torque"].y) == ((0, 600, 600, 1200), (2000, 2000, 500, 500))


def test_adopting_a_plan_does_not_block_the_sweeps_alerts(api, owner, tunnel, plan):
    """The sweep holds the summary that an adoption waits for, so that would be a deadlock."""
    address = plan()
    with transaction.atomic(), closing(connections.create_connection("default")) as sweep:
        assert api(owner).post(address + "adopt/").status_code == 200
        (cursor := sweep.cursor()).execute("SELECT id FROM projects_tunnel FOR KEY SHARE NOWAIT")
        assert (tunnel.pk,) in cursor.fetchall()
