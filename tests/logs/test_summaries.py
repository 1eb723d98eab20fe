"""The account through the store: kept piece by piece, and the same however the rows came."""

import math

import numpy as np
import pytest
from django.db import transaction

from projects.columns import length, take
from projects.drive import summaries
from projects.logs import feed, pieces
from projects.reports.days import Days
from projects.reports.progress import Progress
from projects.simulation import rough_site
from projects.simulation.drive import simulate
from tests.drive.accounts import account_of
from tests.logs.rows import drive, records_of, remove, text_of
from tests.reading.files import utc


def tables(account):
    spans = account.spans if account.timed else {}
    named = {"rings": account.rings, "cycles": account.cycles, "spans": spans}
    return {f"{table} {name}": values for table in named for name, values in named[table].items()}


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name, values in one.items():
        np.testing.assert_allclose(values, other[name], rtol=1e-11, atol=1e-7, err_msg=name)


def kept_and_rebuilt(tunnel):
    tunnel.refresh_from_db()
    summaries.update(tunnel)
    kept = summaries.account(tunnel)
    with transaction.atomic():
        tunnel.chunks.update(summarised=False)
        summaries._kept.cache_clear()
        rebuilt = summaries.account(tunnel)
        transaction.set_rollback(True)
    return tables(kept), tables(rebuilt)


@pytest.mark.parametrize("left_out", [(), ("time",), ("time", "chainage")])
def test_summaries_kept_up_piece_by_piece_equal_a_rebuild(
    tunnel, upload, work, monkeypatch, left_out
):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 700)
    monkeypatch.setattr(feed, "LOOSE_ENDS", 3)
    columns = simulate(rings=8, step=2).columns
    rows = {name: values for name, values in columns.items() if name not in left_out}
    live = length(rows) - 2400
    logs = []
    for span in ((6000, live), (0, 2500), (2400, 6100)):
        logs.append(upload(tunnel, text_of(take(rows, slice(*span)))).log)
        assert_same(*kept_and_rebuilt(tunnel))
    for start in range(live, length(rows), 300):
        feed.store_rows(tunnel, records_of(take(rows, slice(start, start + 300))), None)
        feed.compact(tunnel)
        assert_same(*kept_and_rebuilt(tunnel))
    remove(logs[2], work)
    assert_same(*kept_and_rebuilt(tunnel))


@pytest.fixture
def rough(tunnel, sweep, monkeypatch):
    """Posts a rough site's rows in any order, and returns them."""
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 500)

    def send(seed):
        rows = rough_site.roughen(simulate(rings=40, step=20, seed=seed).columns, seed)
        for n, batch in enumerate(rough_site.batches(rows, seed, 25)):
            feed.store_rows(tunnel, records_of(batch), None, confirmed=True)
            if n % 4 == 0:
                sweep()
        return rows

    return send


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_arrival_gives_the_tables_of_the_plain_function(tunnel, rough, seed):
    rows = rough(seed)
    assert_same(tables(summaries.account(tunnel)), tables(account_of(rows)))


@pytest.mark.parametrize("seed", range(5, 8))
def test_periods_sum_to_the_whole_and_minutes_to_the_calendar(tunnel, rough, seed):
    rough(seed)
    tunnel.ground.create(start=1010, end=1030, spelling="III")
    progress, days = Progress(tunnel), Days.of(tunnel)
    whole = progress.whole()
    hours = ("boring_hours", "stopped_hours", "no_data_hours")
    assert sum(whole[kind] for kind in hours) == pytest.approx(
        (whole["end"] - whole["start"]) / 3600
    )
    assert whole["metres"] == pytest.approx(progress.standing()["metres"])
    by_period = [progress.periods(by, 1000) for by in ("shift", "day", "week")]
    for parts in (*by_period, days.by_shift, days.by_ground):
        for figure in ("metres", *hours, "ring_builds"):
            assert sum(part[figure] for part in parts) == pytest.approx(whole[figure]), figure
    for shift in by_period[0][1:-1]:
        assert sum(shift[kind] for kind in hours) == pytest.approx(12)
        assert sum(shift["hours_by_cause"].values()) == pytest.approx(shift["stopped_hours"])
    pauses = whole["hours_by_cause"].get("Short pauses", 0)
    assert sum(stop.minutes for stop in days.stops) / 60 + pauses == pytest.approx(
        whole["stopped_hours"]
    )


def test_a_rings_means_are_over_its_boring_rows(tunnel, upload):
    rows = drive(120)
    upload(tunnel, text_of(rows | {"torque": rows["torque"] * np.repeat([1, -1, 1], 40)}))
    rings, torque = summaries.account(tunnel).rings, rows["torque"].reshape(3, 40)
    assert [set(rings[name]) for name in ("rows", "boring_rows", "cycles")] == [{40}, {30}, {1}]
    assert rings["torque_mean"] == pytest.approx(torque[:, :30].mean(axis=1))
    assert list(rings["torque_max"]) == list(torque.max(axis=1))


def night(chainage):
    """From 16:00 in Berlin, on the day before the clocks go back, to 08:00: 17 hours.

    In each hour the machine bores 1.2 m in the first 40 minutes, and then stands.
    """
    minute = np.arange(17 * 60)
    bores = (minute % 60 < 40) * 1.0
    rows = {"time": utc("2024-10-26 14:00") + 60 * minute, "ring": minute // 60 + 1.0}
    rows |= {"torque": 1500 * bores, "thrust": 10_000 * bores, "rpm": 4 * bores}
    rows["advance_speed"] = 30 * bores
    if chainage:
        rows["chainage"] = (5000 + chainage * 0.03 * (bores.cumsum() - bores)).round(2)
    return rows


@pytest.mark.parametrize("chainage", [1, -1, 0], ids=["rising", "falling", "not logged"])
def test_shifts_across_a_night_and_a_change_of_the_clocks(project, upload, chainage):
    tunnel = project.tunnels.create(name="Alpine", time_zone="Europe/Berlin")
    upload(tunnel, text_of(night(chainage)))
    progress = Progress(tunnel)
    shifts = progress.periods("shift", 9)
    starts = [utc(at) for at in ("2024-10-26 04:00", "2024-10-26 16:00", "2024-10-27 05:00")]
    assert [shift["start"] for shift in shifts] == starts
    kilowatts = 1500 * 4 * 2 * math.pi / 60
    for shift, hours in zip(shifts, (2, 13, 2), strict=True):
        found = [shift[k] for k in ("rings", "metres", "boring_hours", "stopped_hours", "energy")]
        expected = np.array([1, 1.2, 2 / 3, 1 / 3, kilowatts * 2 / 3]) * hours
        assert found == pytest.approx(expected)
    assert progress.drive.rings["energy_per_metre"][0] == pytest.approx(kilowatts * 2 / 3 / 1.2)
    assert progress.whole()["metres"] == pytest.approx(17 * 1.2)


def test_a_gap_in_which_it_moved_is_no_data_but_its_metres_count(tunnel, upload):
    upload(tunnel, text_of(take(night(1), np.r_[0:20, 200:240])))
    whole = Progress(tunnel).whole()
    found = [whole[k] for k in ("boring_hours", "stopped_hours", "no_data_hours", "metres")]
    assert found == pytest.approx((40 / 60, 20 / 60, 3, 4 * 1.2))
    assert whole["gap_metres"] == pytest.approx(3.6, abs=0.05)


def test_a_new_machine_brings_its_indices_to_every_ring(project, tunnel, upload):
    upload(tunnel, text_of(night(1)))
    rings = summaries.account(tunnel).rings
    assert (rings["tpi"][0], np.isnan(rings["fpi"][0])) == (200, True)
    tunnel.machine = project.machines.create(name="S-1", diameter=7, cutters=50)
    tunnel.save()
    assert summaries.account(tunnel).rings["fpi"][0] == pytest.approx(10_000 / 50 / 7.5)
