"""The ground index, its zones, recorded events and the long section."""

import io
import re
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest

from projects.columns import take
from projects.ground import Ground
from projects.simulation.drive import simulate
from tests.api.calls import QUICK_GROUND
from workers.demo import ground_csv, log_csv

FAULT = range(40, 44)


def rings_of(drive, first, last, share=1.0):
    """With this share of the last ring's rows."""
    ring = drive.columns["ring"]
    end = np.flatnonzero(ring == last)[0] + int(share * np.count_nonzero(ring == last))
    return log_csv(
        replace(drive, columns=take(drive.columns, slice(np.argmax(ring == first), end)))
    )


def cycle_table(count=2000, weak=100, **more):
    """One row a cycle over 8 km of falling chainage, with so many weak ones from the 500th on."""
    torque = 2000 * np.exp(np.random.default_rng(0).normal(0, 0.04, count))
    torque[500 : 500 + weak] *= 0.5
    columns = {"chainage": 9000 - 4.0 * np.arange(count), "torque": torque, "thrust": 5 * torque}
    return pl.DataFrame(columns | {"penetration": np.full(count, 8.0)} | more)


@pytest.fixture
def index_of(api, owner):
    def read(tunnel):
        answer = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/ground/index.csv")
        return pl.read_csv(io.BytesIO(b"".join(answer.streaming_content)))

    return read


@pytest.fixture
def section(browse, owner, tunnel):
    """The bars of a strip, as (name, start, end, width of the outline)."""

    def bars(strip):
        drawn = browse(owner).get(f"/tunnels/{tunnel.pk}/charts/section.json").json()
        go.Figure(drawn["data"], drawn["layout"])
        return sorted(
            (trace["name"], start, start + width, trace["marker"]["line"]["width"])
            for trace in drawn["data"]
            if trace["type"] == "bar"
            for row, start, width in zip(trace["y"], trace["base"], trace["x"], strict=True)
            if row == strip
        )

    return bars


def test_the_index_needs_no_label_and_does_not_change_when_later_rows_come(
    tunnel, upload, index_of
):
    assert index_of(tunnel).columns[:4] == ["ring", "chainage", "index", "warning"]
    drive = simulate(rings=60, step=60, faults=FAULT)
    upload(tunnel, rings_of(drive, 1, 42, share=0.2))
    early = index_of(tunnel)
    upload(tunnel, rings_of(drive, 42, 60))
    whole = index_of(tunnel)
    assert whole["ring"].to_list() == list(range(1, 60))
    assert early.equals(whole.head(41))
    assert whole.filter("warning")["ring"].is_in([FAULT[0]]).any()
    assert whole["index"][FAULT[1]] < 0.6


@pytest.mark.parametrize("without", [[], ["chainage"], ["torque"], ["penetration"]])
def test_a_table_of_cycles_has_an_index_whatever_it_lacks(tunnel, upload, index_of, without):
    upload(tunnel, cycle_table(700).drop(without).write_csv())
    found = index_of(tunnel)
    assert len(found) == 700
    assert found["warning"].arg_true()[0] == 500


def test_the_page_warns_while_the_face_is_in_weak_ground(browse, owner, tunnel, upload):
    def warns(rows):
        upload(tunnel, cycle_table().head(rows).write_csv())
        return "face is unusually weak" in browse(owner).get(f"/tunnels/{tunnel.pk}/ground/").text

    assert [warns(rows) for rows in (499, 503, 650)] == [False, True, False]


def test_weak_ground_is_one_episode_and_one_alert_however_its_rings_come(
    api, owner, project, tunnel, upload, sweep, mailoutbox
):
    client, table = api(owner), cycle_table(700, weak=15, ring=np.arange(700) + 1)
    client.put(f"/api/v1/projects/{project.pk}/alert-mail/", {"alerts_by_mail": True})
    for rows, alerts in ((500, 0), (501, 1), (505, 1), (700, 1)):
        upload(tunnel, table.head(rows).write_csv())
        sweep()
        assert tunnel.alerts.count() == len(mailoutbox) == alerts
    [alert] = client.get("/api/v1/alerts/").json()["results"]
    assert (alert["kind"], alert["withdrawn"]) == ("weak_ground", False)
    assert re.fullmatch(r".* unusually weak, with 4\d% of .*, in ring 501\.", alert["message"])
    sent = client.get(f"/api/v1/tunnels/{tunnel.pk}/episodes.csv").streaming_content
    episodes = pl.read_csv(io.BytesIO(b"".join(sent)))
    assert episodes.select("kind", "ring", "chainage").rows() == [("weak_ground", 501, 7000)]


def test_weak_ground_in_posted_rows_is_an_alert_where_there_is_no_limit(
    api, owner, tunnel, upload, sweep
):
    table = cycle_table(505, weak=15, ring=np.arange(505) + 1)
    upload(tunnel, table.head(500).write_csv())
    sweep()
    api(owner).post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": table.tail(5).to_dicts()})
    sweep()
    assert [alert.kind for alert in tunnel.alerts.all()] == ["weak_ground"]


def test_recorded_events_are_drawn_and_counted(api, browse, owner, tunnel, upload, section):
    upload(tunnel, cycle_table().write_csv())
    client, address = browse(owner), f"/tunnels/{tunnel.pk}/ground/"
    for start, end in (("K6+996", "K6+980"), ("3000", ""), ("20000", "20010"), ("x", "")):
        typed = {"event": "", "event-kind": "collapse", "event-start": start, "event-end": end}
        answer = client.post(f"{address}events/", typed)
    assert "cannot be read as a chainage" in answer.text
    assert "caught 1 of 2 recorded events, 1 before the first metre" in client.get(address).text
    assert [bar[1:3] for bar in section("Events")] == [(3000, 3000), (6980, 6996), (20000, 20010)]
    events = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/ground/zones/").json()["events"]
    assert [event["verdict"] for event in events] == ["missed", "early", "not_logged"]


def test_naming_zones_labels_them_and_a_group_spares_those_that_are_mapped(
    api, browse, owner, tunnel, upload
):
    upload(tunnel, cycle_table().write_csv())
    zones = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/ground/zones/").json()["zones"]
    assert [(zone["start"], zone["group"]) for zone in zones] == [
        (9000, "Usual"),
        (7000, "Much weaker"),
        (6600, "Usual"),
    ]
    for chosen, name in (("6600.0", "II"), ("Usual", "III"), ("Much weaker", "V")):
        typed = {"name": "", "name-zones": chosen, "name-spelling": name}
        assert browse(owner).post(f"/tunnels/{tunnel.pk}/ground/zones/", typed).status_code == 302
    ground = Ground(tunnel)
    classes = ground.mapped({"chainage": np.array([8000.0, 6800, 2000])})
    assert [ground.classes[k] for k in classes] == ["III", "V", "II"]


def test_no_zone_spans_ground_that_the_logs_lack(api, owner, tunnel, upload):
    upload(tunnel, pl.concat([cycle_table()[:100], cycle_table()[300:400]]).write_csv())
    zones = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/ground/zones/").json()["zones"]
    assert [(zone["start"], zone["end"]) for zone in zones] == [(9000, 8604), (7800, 7404)]


def test_no_mapped_zone_is_too_short_to_be_drawn(tunnel, upload, section):
    upload(tunnel, cycle_table().write_csv())
    for start, end, name in ((1000, 9000, "III"), (5001, 5002, "V"), (7001, 7001, "IV")):
        tunnel.ground.create(start=start, end=end, spelling=name)
    assert section("Mapped") == [
        ("III", 1000, 5001, 0),
        ("III", 5002, 7001, 0),
        ("III", 7001, 9000, 0),
        ("IV", 7001, 7001, 1.5),
        ("V", 5001, 5002, 1.5),
    ]


def test_one_cycle_labelled_in_the_log_or_by_its_ring_is_drawn_at_its_chainage(
    tunnel, upload, section
):
    classes = np.where(np.arange(2000) == 1234, "V", "III")
    upload(tunnel, cycle_table(ring=np.arange(2000) + 1, ground_class=classes).write_csv())
    tunnel.ground.create(axis="ring", start=101, end=101, spelling="IV")
    weak = [bar[:3] for bar in section("Mapped") if bar[0] != "III"]
    assert weak == [("IV", 8598, 8602), ("V", 4062, 4066)]


def test_the_predicted_strip_and_the_explanation_follow_the_face(
    api, owner, tunnel, upload, finished, section
):
    drive = simulate(rings=100, step=60)
    upload(tunnel, rings_of(drive, 1, 70))
    upload(tunnel, ground_csv(replace(drive, ground=drive.ground[:7])), kind="mapped")
    run = finished(tunnel, "ground", **QUICK_GROUND)
    upload(tunnel, rings_of(drive, 71, 100))

    def explained(**asked):
        return api(owner).get(f"/api/v1/runs/{run.pk}/explanation/", asked)

    assert max(bar[2] for bar in section("Predicted")) == pytest.approx(1150, abs=0.5)
    assert explained().json()["sentences"][0].startswith("Ring 100 was predicted")
    assert explained(place=1127).json()["sentences"][0].startswith("Ring 85 was predicted")
    assert "Chainage 5,000 is outside" in explained(place=5000).text
    assert tunnel.live_models.get().run == run
