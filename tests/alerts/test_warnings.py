import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from projects.columns import take
from projects.drive.boring import boring
from projects.models import Tunnel
from tests.api.calls import records
from tests.world import HOSTILE
from workers.demo import log_csv
from workers.serving import predictions


@pytest.fixture
def feed(api, owner, project, tunnel, viewer, sweep):
    """Posts a row a minute, from two hours ago. Only the owner asks for mail."""
    client, clock = api(owner), iter(range(int(time.time()) - 7200, 2**40, 60))
    client.put(f"/api/v1/projects/{project.pk}/alert-mail/", {"alerts_by_mail": True})
    tunnel.name, tunnel.machine = (
        f"{HOSTILE}\nBcc: x",
        project.machines.create(name="M", max_torque=2000),
    )
    tunnel.save()

    def post(*torques):
        rows = [{"time": next(clock), "torque": torque, "thrust": 9000} for torque in torques]
        assert client.post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": rows}).status_code == 200
        sweep()

    return post


def test_an_episode_raises_one_alert_and_one_mail(feed, tunnel, owner, mailoutbox):
    feed(1000, 1700)
    assert not tunnel.alerts.exists()
    feed(1900, 1500)
    feed(1950, 1400, 1990)
    alert = tunnel.alerts.get()
    assert "1,990 kN·m" in alert.message
    assert "1,900 kN·m, 95%" in mailoutbox[0].body
    assert [mail.to for mail in mailoutbox] == [[owner.email]]
    assert "\n" not in mailoutbox[0].subject
    assert mailoutbox[0].message().get_content_type() == "text/plain"

    feed(*[1000] * 12)
    assert tunnel.alerts.get().ended_at
    tunnel.alerts.update(grown_at=timezone.now() - timedelta(hours=1))
    feed(*[1000] * 20, 1900)
    assert (tunnel.alerts.count(), len(mailoutbox)) == (2, 2)


def test_a_spike_that_has_passed_by_the_next_look_still_counts(feed, tunnel):
    feed(1000)
    feed(1950, *[1000] * 20)
    assert tunnel.alerts.get().ended_at


def test_a_threshold_is_acknowledged_with_a_note(feed, api, editor, tunnel):
    feed(1000)
    client = api(editor)
    assert (
        client.post("/api/v1/thresholds/", {"tunnel": tunnel.pk, "column": "thrust"}).status_code
        == 400
    )
    client.post("/api/v1/thresholds/", {"tunnel": tunnel.pk, "column": "thrust", "below": 9500})
    feed(1000)
    [alert] = client.get("/api/v1/alerts/?open=true").json()["results"]
    done = client.post(f"/api/v1/alerts/{alert['id']}/acknowledge/", {"note": "Soft ground"}).json()
    assert (done["acknowledged_by"], done["note"]) == (editor.email, "Soft ground")
    feed(1000)
    assert client.get("/api/v1/alerts/?open=true").json()["count"] == 0


def test_a_silent_feed_is_told_of_once_and_ends_with_new_rows(feed, tunnel, sweep, mailoutbox):
    feed(1000)
    Tunnel.objects.update(fed_at=timezone.now() - timedelta(minutes=31))
    sweep()
    sweep()
    assert (tunnel.alerts.get().kind, len(mailoutbox)) == ("silence", 1)
    feed(1000)
    assert tunnel.alerts.get().ended_at


def test_clogging_is_a_departure_and_a_forecast_over_the_limit(
    api, owner, project, tunnel, upload, drive, finished, sweep
):
    columns = take(drive.columns, np.flatnonzero(boring(drive.columns))[:-25])
    tunnel.machine = project.machines.create(name="M", max_torque=1.25 * columns["torque"].max())
    tunnel.save()
    upload(tunnel, log_csv(replace(drive, columns=take(columns, slice(-40)))))
    finished(tunnel)
    sweep()
    assert not tunnel.alerts.exists()
    columns["torque"] = columns["torque"] * 2
    api(owner).post(
        f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": records(columns, slice(-40, None))}
    )
    sweep()
    assert {alert.kind for alert in tunnel.alerts.all()} == {"near_limit", "departure", "forecast"}
    assert "clogging" in tunnel.alerts.get(kind="departure").message


def test_only_a_sure_change_of_ground_is_an_alert(feed, api, owner, project, tunnel, monkeypatch):
    def ahead(unsure):
        said = [(0, "II", False), (3, "IV", unsure), (5, "IV", unsure)]
        answers = [
            {
                "ahead": n,
                "unit": "ring",
                "label": label,
                "probabilities": {label: 0.7},
                "unsure": doubt,
            }
            for n, label, doubt in said
        ]
        monkeypatch.setattr(predictions, "ground_ahead_if_any", lambda _: answers)
        feed(1000)

    project.tunnels.create(name="A quiet one")
    ahead(unsure=True)
    assert not tunnel.alerts.exists()
    ahead(unsure=False)
    assert "from II to IV within 3 rings" in tunnel.alerts.get().message
    worst = api(owner).get("/api/v1/portfolio/").json()[0]
    assert (worst["tunnel"], worst["open_alerts"], len(worst["ground_ahead"])) == (tunnel.pk, 1, 3)
