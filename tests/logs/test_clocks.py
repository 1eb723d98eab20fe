"""Changing a tunnel's clock, and loggers that keep no daylight saving. No row may be lost."""

import numpy as np
import pytest

from projects.ground import Ground
from tests.logs.rows import stored
from tests.reading.files import as_csv, utc


def minutes(start, count, step=1):
    """Rows from a clock that runs on evenly."""
    times = np.datetime64(start) + step * np.arange(count).astype("timedelta64[m]")
    return [{"Time": f"{t}:00".replace("T", " "), "Torque": 1000 + n} for n, t in enumerate(times)]


def file_of(rows):
    return as_csv([["Time", "Torque"], *(list(row.values()) for row in rows)])


SPRING = minutes("2024-03-31T01:00", 180)
SUMMER = minutes("2023-07-01T12:00", 10)
AUTUMN = minutes("2023-10-29T01:30", 90) + [
    row | {"Torque": row["Torque"] + 500} for row in minutes("2023-10-29T02:00", 90)
]


@pytest.fixture
def site(api, owner, tunnel, upload, work):
    class Site:
        client, address = api(owner), f"/api/v1/tunnels/{tunnel.pk}/"

        def set(self, **settings):
            assert self.client.patch(self.address, settings).status_code == 200
            work()
            tunnel.refresh_from_db()
            return tunnel.jobs.first()

        def feed(self, rows, size=60):
            batches = [rows[n : n + size] for n in range(0, len(rows), size)]
            answers = [self.client.post(f"{self.address}rows/", {"rows": b}) for b in batches]
            work()
            return sum(answer.json()["rows_kept"] for answer in answers)

        def file(self, rows):
            return upload(tunnel, file_of(rows)).log.report["rows_kept"]

    return Site()


@pytest.mark.parametrize("door", ["feed", "file"])
def test_a_new_zone_keeps_the_rows_of_the_hour_that_it_skips(site, tunnel, door):
    getattr(site, door)(SPRING)
    assert site.set(time_zone="Europe/Berlin").status == "succeeded"
    assert site.feed(SPRING[120:]) == 0
    assert list(stored(tunnel)["time"]) == [utc("2024-03-31 00:00") + 60 * n for n in range(180)]


@pytest.mark.parametrize("door", ["feed", "file"])
@pytest.mark.parametrize("step", [1, 60])
def test_a_logger_without_daylight_saving_loses_no_hour(site, tunnel, door, step):
    site.set(time_zone="Europe/Berlin")
    rows = minutes("2024-03-31T00:00", 200, step)
    site.file(SUMMER)
    site.feed(rows, size=1) if door == "feed" else site.file(rows)
    times = stored(tunnel)["time"]
    assert list(times[10:]) == [utc("2024-03-30 23:00") + 60 * step * n for n in range(200)]
    assert times[0] == utc("2023-07-01 11:00")
    assert not tunnel.daylight_saving
    assert "daylight saving off" in " ".join(tunnel.project.events.values_list("what", flat=True))


def test_a_clock_that_is_put_forward_seconds_late_still_keeps_daylight_saving(site, tunnel):
    site.set(time_zone="Europe/Berlin")
    clocks = ["01:59:40", "01:59:50", "02:00:00", "03:00:10", "03:00:20"]
    site.feed([{"Time": f"2024-03-31 {clock}", "Torque": 1000} for clock in clocks], size=1)
    assert list(np.diff(stored(tunnel)["time"])) == [10] * 4
    assert tunnel.daylight_saving


@pytest.mark.parametrize("files", [(AUTUMN, SPRING), (SPRING, AUTUMN)])
def test_each_of_two_loggers_is_read_by_the_clock_that_it_shows(site, tunnel, files):
    site.set(time_zone="Europe/Berlin")
    for rows in files:
        site.file(rows)
    steps = np.diff(stored(tunnel)["time"])
    assert (len(steps), np.count_nonzero(steps != 60)) == (359, 1)


@pytest.mark.parametrize("change", [{"time_zone": "UTC"}, {"daylight_saving": False}])
def test_a_clock_that_would_lose_rows_is_not_taken(site, tunnel, change):
    site.set(time_zone="Europe/Berlin")
    site.file(AUTUMN)
    before = stored(tunnel)["time"]
    job = site.set(**change)
    assert (job.status, "60 rows" in job.message) == ("failed", True)
    assert (tunnel.time_zone, tunnel.daylight_saving) == ("Europe/Berlin", True)
    assert list(stored(tunnel)["time"]) == list(before)


def test_rows_are_read_by_the_old_clock_until_the_logs_have_been_read_again(site, tunnel):
    site.feed(SUMMER)
    site.client.patch(site.address, {"time_zone": "Asia/Shanghai"})
    resent = site.client.post(f"{site.address}rows/", {"rows": SUMMER})
    assert resent.json()["rows_kept"] == 0
    site.client.post(f"/api/v1/jobs/{tunnel.jobs.get().pk}/cancel/")
    assert site.client.get(site.address).json()["time_zone"] == "UTC"


@pytest.mark.parametrize("offset", ["", "+00:00"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_a_typed_interval_stays_on_its_rows(site, tunnel, zone, offset):
    site.file([row | {"Time": row["Time"] + offset} for row in SPRING])
    ends = {"start": utc("2024-03-31 01:30"), "end": utc("2024-03-31 03:30")}
    typed = {"tunnel": tunnel.pk, "axis": "time", "spelling": "IV", **ends}
    site.client.post("/api/v1/ground-intervals/", typed)
    site.set(time_zone=zone)
    rows = stored(tunnel)
    assert list(rows["torque"][Ground(tunnel).mapped(rows) == 0]) == list(range(1030, 1151))
