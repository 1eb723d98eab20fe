"""What is told of an episode, to whom, and how often."""

import time
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from projects.alerts import notices
from projects.columns import take
from tests.alerts.test_episodes import steady
from tests.logs.rows import records_of, text_of


@pytest.fixture
def site(api, owner, project, tunnel, sweep):
    class Site:
        client, address = api(owner), f"/api/v1/tunnels/{tunnel.pk}/"

        def post(self, rows, later=0):
            sent = {"rows": records_of(rows | {"time": rows["time"] + later})}
            assert self.client.post(f"{self.address}rows/", sent).status_code == 200
            sweep()

        def alerts(self, query=""):
            return self.client.get(f"/api/v1/alerts/?{query}").json()["results"]

        def acknowledge(self, note=""):
            pk = self.alerts()[0]["id"]
            return self.client.post(f"/api/v1/alerts/{pk}/acknowledge/", {"note": note}).json()

        def limit(self, **typed):
            return self.client.post("/api/v1/thresholds/", {"tunnel": tunnel.pk, **typed})

        def send(self, call, text):
            file = {"file": SimpleUploadedFile("table.csv", text.encode())}
            return self.client.post(f"{self.address}{call}/", file, format="multipart")

    tunnel.machine = project.machines.create(name="M", max_torque=5000)
    tunnel.save()
    Site.client.put(f"/api/v1/projects/{project.pk}/alert-mail/", {"alerts_by_mail": True})
    return Site()


def overload(count, *starts, torque=5500):
    rows = steady(count)
    rows["ring"] = np.arange(count) // 3600 + 1.0
    for start in starts:
        rows["torque"][start : start + 200] = torque
    return rows


def test_an_overload_deep_in_an_upload_is_told_with_its_facts(
    site, tunnel, upload, sweep, mailoutbox, browse, owner
):
    upload(tunnel, text_of(overload(8 * 3600, 4000)))
    sweep()
    [alert] = site.alerts()
    said = (
        "Torque reached 5,500 kN·m, 110% of the machine's limit, in ring 2, "
        "from 14 Nov 2023, 23:20:00, for 200 s."
    )
    assert (alert["message"], alert["level"], len(mailoutbox)) == (said, "red", 1)
    page = browse(owner).get(f"/tunnels/{tunnel.pk}/report/?until=2023-11-14").text
    assert "5,500 kN·m, 110%" in page


def test_a_batch_that_comes_after_newer_rows_raises_its_alert(site):
    rows = overload(9000, 100)
    site.post(take(rows, slice(1000, None)))
    site.post(take(rows, slice(1000)))
    assert [alert["episode_count"] for alert in site.alerts("open=true")] == [1]


@pytest.mark.parametrize("batches", [1, 4])
def test_a_backlog_is_one_alert_and_one_mail(site, mailoutbox, batches):
    rows = overload(9600, 100, 2500, 5000, 7500)
    for part in np.array_split(np.arange(9600), batches):
        site.post(take(rows, part))
    [alert] = site.alerts()
    assert [each["seconds"] for each in alert["episodes"]] == [200] * 4
    assert [mail.body.count("\n- Torque") for mail in mailoutbox] == [4 * (batches == 1)]


@pytest.mark.parametrize(
    ("later", "torque", "count"), [(4 * 3600, 4600, 2), (900, 4600, 1), (900, 5300, 2)]
)
def test_a_relapse_goes_by_the_rows_time_and_a_worse_one_is_new(site, later, torque, count):
    site.post(overload(300, 50, torque=4600))
    site.acknowledge()
    site.post(overload(300, 50, torque=torque), later)
    assert (len(site.alerts()), len(site.alerts("open=true"))) == (count, count - 1)
    assert f"{torque:,} kN·m" in site.alerts()[0]["message"]


def test_a_second_acknowledgement_erases_nothing_and_a_resent_one_adds_nothing(site):
    site.post(overload(300, 50))
    first, _, second = map(site.acknowledge, ["Boulder", "Boulder", "Cutters checked"])
    assert (second["note"], second["acknowledged_at"]) == ("Boulder", first["acknowledged_at"])
    assert [each["note"] for each in second["acknowledgements"]] == ["Boulder", "Cutters checked"]


def test_a_brief_dip_is_an_episode_but_no_alert(site, monkeypatch):
    monkeypatch.setattr(notices, "_BACKLOG", timedelta(0))
    assert site.limit(column="chamber_pressure", below=3, above=4.2).status_code == 201
    site.post(steady(3, 5, chamber_pressure=[3.5, 3.5, 2.5]))
    site.post(steady(3, 5, chamber_pressure=[3.5, 3.5, 2.5]), 15)
    assert (site.client.get(f"{site.address}episodes/").json()["count"], site.alerts()) == (2, [])
    site.post(steady(3, 5, chamber_pressure=[2.4, 2.5, 3.5]), 30)
    [alert] = site.alerts()
    assert alert["message"].startswith(
        "Chamber pressure fell to 2.4 bar, below its red limit of 3,"
    )
    assert alert["message"].endswith("for 15 s.")


def test_an_alert_follows_a_mended_unit(site, tunnel, upload, work, sweep, mailoutbox):
    log = upload(tunnel, text_of(overload(300, 50, torque=5250))).log
    sweep()
    site.acknowledge("Seen")

    def mend(unit):
        mapping = {"torque": {"channel": "torque", "unit": unit, "confirmed": True}}
        answer = site.client.post(f"/api/v1/logs/{log.pk}/import/", {"mapping": mapping})
        assert answer.status_code == 202
        work()
        sweep()
        [alert] = site.alerts()
        return alert

    alert = mend("daN·m")
    assert (alert["withdrawn"], alert["note"], "105" in alert["message"]) == (True, "Seen", False)
    assert ("105%" in mend("kN·m")["message"], len(mailoutbox)) == (True, 1)


def test_a_new_time_zone_moves_an_alert_and_tells_nobody_again(site, tunnel, upload, work, sweep):
    lines = (f"2024-05-01 08:{minute:02},5500" for minute in range(9))
    upload(tunnel, "\n".join(["Time,Torque", *lines]))
    sweep()
    site.acknowledge()
    site.client.patch(site.address, {"time_zone": "Asia/Shanghai"})
    work()
    sweep()
    [alert] = site.alerts()
    assert (alert["withdrawn"], "08:00:00" in alert["message"]) == (False, True)


@pytest.mark.parametrize("hours", [-8, 8])
def test_a_feed_on_another_clock_is_mailed(site, mailoutbox, hours):
    site.post(overload(300, 50), round(time.time()) - 1.7e9 + hours * 3600)
    assert len(mailoutbox) == 1


@pytest.mark.parametrize(("name", "value"), [("time", 1.7e9 + 3 * 86_400), ("ring", 9999)])
def test_one_bad_row_silences_nothing(site, name, value):
    site.post(overload(300))
    site.post(steady(1) | {"time": np.array([1.7e9 + 300])} | {name: np.array([value])})
    site.post(overload(300, 50), 301)
    [alert] = site.alerts()
    assert ("in ring 1," in alert["message"], alert["ended_at"]) == (True, None)


def test_the_same_limit_cannot_be_added_twice(site):
    site.post(overload(10))
    assert site.limit(column="thrust", above=1).status_code == 201
    assert "already" in site.limit(column="THRUST", above=1.0).json()["detail"]
    assert site.limit(column="thrust", above=1, first_ring=5).status_code == 201
    assert "no column called" in site.limit(column="grout", above=1).json()["detail"]


@pytest.mark.parametrize("more", ["", "\n".join(f"{n},Sensor {n},bar" for n in range(9))])
def test_a_tag_list_need_hold_no_number(site, tunnel, more):
    assert (
        site.send("tags", f"Tag,Name,Unit\nPT_a,Crown,bar\nFT_b,Feed,\n{more}").status_code == 200
    )
    tunnel.refresh_from_db()
    assert (tunnel.title("pt_A"), tunnel.title("FT_b")) == ("Crown (bar)", "Feed")


def test_limits_and_tags_come_as_tables(site, tunnel):
    site.post(steady(300, **{"101419": 3.9}))
    tags = "Tag list\n\nTAG;Description;Unit\n101419;Crown pressure;bar\n7;Other;-\n"
    assert site.send("tags", tags).json()["message"] == "Read 2 tags, of which the logs have 1."
    limits = (
        "Channel;Unit;Red min;Amber min;Amber max;Red max;Duration (min);From ring\n"
        "crown pressure;kPa;280;300;380,5;450;0,5;\nThrust;MN;;;;12;;2\n"
    )
    assert site.send("limits", limits).json()["message"] == "Added 3 limits."
    assert "had 3 already" in site.send("limits", limits).json()["message"]
    found = tunnel.thresholds.values_list(
        "column", "level", "below", "above", "seconds", "first_ring"
    )
    assert list(found) == [
        ("101419", "amber", 3, 3.805, 30, None),
        ("101419", "red", 2.8, 4.5, 30, None),
        ("thrust", "red", None, 12_000, None, 2),
    ]
    site.post(steady(1), 300)
    assert site.alerts()[0]["message"].startswith("Crown pressure reached 3.9 bar, above its amber")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Channel,Max\nthrust,5\ngrout,3", "Line 3: This tunnel has no column called grout"),
        ("Channel,Max\nthrust,5\ntorque,high", "Line 3: “high” is not a number"),
        ("Channel,Max,Shift\nthrust,5,night", "“Shift” is not understood"),
        ("Channel,Max,Unit\nthrust,5,bar", "bar cannot be turned"),
        ("Channel,Level\nthrust,red", "needs a column headed “below” or “above”"),
    ],
)
def test_a_table_with_a_fault_adds_nothing(site, tunnel, text, words):
    site.post(overload(10))
    assert words in site.send("limits", text).json()["detail"]
    assert not tunnel.thresholds.exists()
