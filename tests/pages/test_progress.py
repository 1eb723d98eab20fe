"""Each expected figure here is worked out by hand in the test."""

import math
import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from projects.reports.progress import Progress

POWER = 1000 * 3 * 2 * math.pi / 60  # kW, of 1,000 kN·m at 3 rpm


def log(start, spells, chainage=5000.0, direction=1):
    """A row a minute. Boring is at 20 mm/min, which is 1.2 m an hour."""
    lines, moment = ["Time,Chainage,Torque,Thrust,RPM,Advance speed"], start
    for doing, hours in spells:
        for _ in range(hours * 60):
            readings = "1000,9000,3,20" if doing == "boring" else "0,0,0,0"
            chainage += direction * 0.02 * (doing == "boring")
            if doing != "silent":
                lines.append(f"{moment.isoformat()},{chainage:.2f},{readings}")
            moment += timedelta(minutes=1)
    return "\n".join(lines)


def progress(api, user, tunnel, **query):
    return api(user).get(f"/api/v1/tunnels/{tunnel.pk}/progress/", query).json()


@pytest.mark.parametrize("direction", [1, -1], ids=["rising", "falling"])
def test_a_night_shift_over_a_clock_change(api, owner, project, upload, direction):
    """In Berlin, the night of 28 March 2026 is an hour short: 17:00 to 04:00 UTC."""
    project.tariff = 0.25
    project.save()
    tunnel = project.tunnels.create(name="T", time_zone="Europe/Berlin")
    day_shift = [("stopped", 2), ("boring", 10)]
    night_shift = [("boring", 4), ("silent", 2), ("stopped", 2), ("boring", 3)]
    start = datetime(2026, 3, 28, 5, tzinfo=UTC)
    upload(tunnel, log(start, [*day_shift, *night_shift, ("stopped", 1)], direction=direction))

    first, night, _ = progress(api, owner, tunnel, by="shift")["periods"]
    assert (night["end"] - night["start"]) / 3600 == 11
    keys = ("metres", "boring_hours", "stopped_hours", "no_data_hours", "energy", "cost")
    assert [first[key] for key in keys] == pytest.approx(
        [12, 10, 2, 0, 10 * POWER, 2.5 * POWER], abs=1e-6
    )
    assert [night[key] for key in keys] == pytest.approx(
        [8.4, 7, 4, 0, 7 * POWER, 1.75 * POWER], abs=1e-6
    )
    assert night["energy_per_metre"] == pytest.approx(POWER / 1.2)
    found = progress(api, owner, tunnel, by="day")
    assert [day["metres"] for day in found["periods"]] == pytest.approx([20.4, 0])
    assert found["standing"]["metres"] == pytest.approx(20.4)


def test_a_steady_drive_is_behind_its_plan_and_finishes_when_its_rate_says(
    api, browse, owner, project, upload
):
    """14.4 m a day for 10 days, where 20 were planned. The other 856 m take 59.4 days."""
    plan = {"planned_start": date(2026, 6, 1), "planned_finish": date(2026, 7, 20)}
    tunnel = project.tunnels.create(name="T", length=1000, start_chainage=5000, **plan)
    upload(tunnel, log(datetime(2026, 6, 1, 6, tzinfo=UTC), [("boring", 12), ("stopped", 12)] * 10))
    found = progress(api, owner, tunnel, by="week")
    assert found["standing"]["planned_metres"] == pytest.approx(200, abs=0.02)
    assert found["standing"]["days_ahead"] == pytest.approx((144 - 200) / 20, abs=0.001)
    assert {found["finish"][key] for key in ("soonest", "likely", "latest")} == {"2026-08-09"}
    weeks = [(week["metres"], week["planned_metres"]) for week in found["periods"]]
    assert np.array(weeks) == pytest.approx(np.array([(100.8, 140), (43.2, 60)]), abs=0.03)

    report = browse(owner).get(f"/tunnels/{tunnel.pk}/report/?by=week&until=2026-06-03").text
    assert "bored 100.8 m, against 140.0 m planned" in report
    assert "101 of 1,000 m, 2 days behind" in report
    assert "3 days behind" in browse(owner).get("/").text


def steady(project, upload, days, **settings):
    """14.4 m on each of these days of June 2026, which begins on a Monday."""
    tunnel = project.tunnels.create(name="T", **settings)
    spells = [
        [("boring", 12), ("silent", 12)] if n in days else [("silent", 24)] for n in range(1, 31)
    ]
    worked = [spell for day in spells[: max(days)] for spell in day]
    upload(tunnel, log(datetime(2026, 6, 1, 6, tzinfo=UTC), [*worked[:-1], ("stopped", 12)]))
    return tunnel


def test_a_programme_runs_through_its_milestones_on_the_days_of_work(api, owner, project, upload):
    weekdays = [1, 2, 3, 4, 5, 8, 9, 10, 11, 12]
    tunnel = steady(project, upload, weekdays, length=280, planned_start=date(2026, 6, 1))
    client = api(owner)
    client.patch(f"/api/v1/tunnels/{tunnel.pk}/", {"working_days": "12345"})
    for day, metres in (("2026-06-05", 50), ("2026-06-12", 150), ("2026-06-29", 280)):
        client.post("/api/v1/milestones/", {"tunnel": tunnel.pk, "day": day, "metres": metres})
    backwards = {"tunnel": tunnel.pk, "day": "2026-06-15", "metres": 100}
    assert client.post("/api/v1/milestones/", backwards).status_code == 400
    found = progress(api, owner, tunnel)
    assert [day["planned_metres"] for day in found["periods"]] == pytest.approx(
        [10] * 5 + [0] * 2 + [20] * 5
    )
    assert found["standing"]["days_ahead"] == pytest.approx(-6 / 20, abs=0.01)
    assert found["whole_drive"]["utilisation"] == pytest.approx(0.5)
    # The other 136 m take nine and a half days of work.
    assert (found["finish"]["likely"], found["finish"]["chance_of_plan"]) == ("2026-06-26", 1)
    holiday = {"tunnel": tunnel.pk, "kind": "holiday", "first": "2026-06-17", "last": "2026-06-18"}
    client.post("/api/v1/calendar-periods/", holiday)
    finish = progress(api, owner, tunnel)["finish"]
    assert (finish["likely"], finish["chance_of_plan"]) == ("2026-06-30", 0)


def test_a_stop_that_will_not_recur_is_left_out_of_the_finish(api, owner, project, upload):
    tunnel = steady(project, upload, [1, 2, 3, 4, 11, 12, 13, 14], length=1000)
    with_it = progress(api, owner, tunnel)["finish"]
    once = {"tunnel": tunnel.pk, "kind": "one_off", "first": "2026-06-05", "last": "2026-06-10"}
    api(owner).post("/api/v1/calendar-periods/", once)
    without = progress(api, owner, tunnel)["finish"]
    assert {without[key] for key in ("soonest", "likely", "latest")} == {"2026-08-15"}
    assert with_it["soonest"] < with_it["likely"] < with_it["latest"]
    assert with_it["likely"] > "2026-09-01"


def test_a_finished_tunnel_stays_as_it_ended(api, browse, owner, project, upload):
    plan = {"planned_start": date(2026, 6, 1), "planned_finish": date(2026, 6, 2)}
    tunnel = project.tunnels.create(name="T", length=43.2, start_chainage=5000, **plan)
    spells = [("boring", 12), ("stopped", 12)] * 3 + [("stopped", 24 * 5)]
    upload(tunnel, log(datetime(2026, 6, 1, 6, tzinfo=UTC), spells))
    found = progress(api, owner, tunnel)
    assert found["standing"]["days_ahead"] == pytest.approx(-0.5, abs=0.01)
    assert (found["finish"], len(found["periods"])) == (None, 3)
    assert found["whole_drive"]["utilisation"] == pytest.approx(36 / 60, abs=0.001)
    assert "All 43 m were bored by 3 Jun 2026" in browse(owner).get(tunnel.get_absolute_url()).text


def test_what_the_log_lacks_is_left_unknown(browse, owner, tunnel, upload):
    upload(tunnel, "Ring,Torque\n1,100\n2,110\n3,120\n")
    drive = Progress(tunnel)
    assert (drive.standing()["metres"], drive.whole()["energy"]) == (None, None)
    assert drive.periods("day", 7) == []
    assert "The logs have no time" in browse(owner).get(tunnel.get_absolute_url()).text
    assert "needs the time of each row" in browse(owner).get(f"/tunnels/{tunnel.pk}/report/").text


def ring_log(first, rings=6):
    """A ring an hour, of 1.2 m, and no chainage."""
    start = datetime(2026, 6, 1, 6, tzinfo=UTC)
    rows = (
        f"{(start + timedelta(minutes=minute)).isoformat()},{first + minute // 60},1000,9000,3,20"
        for minute in range(60 * rings)
    )
    return "\n".join(["Time,Ring,Torque,Thrust,RPM,Advance speed", *rows])


@pytest.mark.parametrize(
    ("first", "before"), [(1, 0), (501, 600), (5001, 0)], ids=["launch", "partway", "other-numbers"]
)
def test_rings_before_the_logs_count_as_bored(browse, owner, project, upload, first, before):
    tunnel = project.tunnels.create(name="T", length=1000)
    upload(tunnel, ring_log(first))
    drive = Progress(tunnel)
    assert drive.standing()["metres"] == pytest.approx(before + 7.2)
    assert drive.curve[1][[0, -1]] == pytest.approx([before, before + 7.2])
    [day] = drive.periods("day", 1)
    assert drive.standing(day)["metres"] == pytest.approx(before + 7.2)
    # A length that is typed a little short changes no distance.
    tunnel.length = 590
    assert Progress(tunnel).standing()["metres"] == pytest.approx(before + 7.2)
    page = browse(owner).get(tunnel.get_absolute_url()).text
    assert ("600 m are counted before them" in page) == bool(before)


def test_a_row_a_ring_draws_rings_for_metres_and_no_empty_columns(browse, owner, tunnel, upload):
    upload(tunnel, "Time,Ring,Torque\n2026-06-01 08:00,1,100\n2026-06-01 11:10,2,110\n")
    [drawn] = browse(owner).get(f"/tunnels/{tunnel.pk}/charts/plan.json").json()["data"]
    assert (drawn["name"], drawn["y"]) == ("Ring", [1, 2])
    page = browse(owner).get(tunnel.get_absolute_url()).text
    assert "Rings begun" in page
    assert "Bored (m)" not in page


def test_the_report_names_the_ground_of_its_own_days(browse, owner, tunnel, upload):
    upload(tunnel, log(datetime(2026, 6, 1, 6, tzinfo=UTC), [("boring", 12), ("silent", 12)] * 2))
    upload(tunnel, "From,To,Class\n5000,5014.41,II\n5014.41,5020,IV\n5020,5030,V\n", kind="mapped")
    report = browse(owner).get(f"/tunnels/{tunnel.pk}/report/?until=2026-06-02").text
    assert re.findall(r'class="ground [^>]*>(\w+)<', report) == ["IV", "V"]


def test_hours_on_a_clock_that_began_again_are_set_aside(api, owner, tunnel, upload):
    written = log(datetime(2026, 6, 1, 6, tzinfo=UTC), [("boring", 3), ("stopped", 1)] * 3)
    upload(tunnel, written.replace("2026-06-01T11", "2000-01-01T00"))
    whole = progress(api, owner, tunnel)["whole_drive"]
    hours = [whole[f"{kind}_hours"] for kind in ("boring", "stopped", "no_data")]
    assert (whole["metres"], hours) == (pytest.approx(10.8, abs=0.03), pytest.approx([8, 3, 1]))
    [aside] = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/distance/").json()["set_aside"]
    assert aside["rows"] == 60


@pytest.mark.parametrize(("more", "rings"), [(500, 20), (0, 10)], ids=["reset", "repeated"])
def test_a_counter_that_goes_back_in_a_log_with_no_times(api, owner, tunnel, upload, more, rings):
    lines = (f"{n // 4 % 10},{2000 + n % 40 + more * (n >= 40)},9000,3,20" for n in range(80))
    upload(tunnel, "\n".join(["Ring,Torque,Thrust,RPM,Advance speed", *lines, ""]))
    assert len(Progress(tunnel).drive.rings["ring"]) == rings


def test_a_chainage_that_goes_back_in_a_log_with_no_times(tunnel, upload):
    lines = (f"{n // 30},{100 + n / 20 - 10 * (n >= 150):.2f},{2000 + n},9000" for n in range(300))
    upload(tunnel, "\n".join(["Ring,Chainage,Torque,Thrust", *lines, ""]))
    assert Progress(tunnel).drive.along[-1] == pytest.approx(15, abs=0.11)


def test_a_day_with_no_advance_is_drawn_as_zero(browse, owner, tunnel, upload):
    spells = [("boring", 2), ("stopped", 50), ("boring", 2)]
    upload(tunnel, log(datetime(2026, 3, 2, 6, tzinfo=UTC), spells))
    day = {"by": "shift", "count": 2, "until": "2026-03-03"}
    drawn = browse(owner).get(f"/tunnels/{tunnel.pk}/charts/metres.json", day).json()
    assert drawn["data"][0]["y"] == [0, 0]
