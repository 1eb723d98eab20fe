import math

import numpy as np
import pytest
from django.db import transaction

from projects.columns import length, take
from projects.drive import summaries
from projects.drive.simulator import simulate
from projects.logs import feed, pieces
from projects.logs.store import EVERYTHING
from tests.logs.rows import drive, records_of, remove, text_of
from tests.reading.files import utc


def snapshot(tunnel):
    figures = dict(tunnel.summary.drive)
    del figures["settled"]
    figures |= {f"latest {name}": value for name, value in figures.pop("latest").items()}
    for table in (tunnel.rings, tunnel.shifts):
        for number, row in enumerate(table.values()):
            figures |= {f"{table.model} {number} {k}": v for k, v in row.items() if k != "id"}
    cycles = summaries.cycles(tunnel)
    figures |= {f"cycle {n}": rows for n, rows in enumerate(cycles["rows"].tolist())}
    return {name: value for name, value in figures.items() if value is not None}


def assert_as_rebuilt(tunnel):
    tunnel.refresh_from_db()
    summaries.current(tunnel)
    kept = snapshot(tunnel)
    with transaction.atomic():
        summaries.update(tunnel, EVERYTHING)
        rebuilt = snapshot(tunnel)
        transaction.set_rollback(True)
    tunnel.refresh_from_db()
    assert kept == pytest.approx(rebuilt, rel=1e-12, abs=1e-9)


@pytest.mark.parametrize("left_out", [(), ("time",), ("time", "chainage")])
def test_summaries_kept_up_piece_by_piece_equal_a_rebuild(
    tunnel, upload, work, monkeypatch, left_out
):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 700)
    monkeypatch.setattr(summaries, "UNSETTLED_ROWS", 4000)
    monkeypatch.setattr(feed, "LOOSE_ENDS", 3)
    columns = simulate(rings=8, step=2).columns
    rows = {name: values for name, values in columns.items() if name not in left_out}
    live = length(rows) - 2400
    logs = []
    for span in ((6000, live), (0, 2500), (2400, 6100)):
        logs.append(upload(tunnel, text_of(take(rows, slice(*span)))).log)
        assert_as_rebuilt(tunnel)
    for start in range(live, length(rows), 300):
        feed.store_rows(tunnel, records_of(take(rows, slice(start, start + 300))), None)
        feed.compact(tunnel)
        assert_as_rebuilt(tunnel)
    assert tunnel.summary.drive["settled"]
    remove(logs[2], work)
    assert_as_rebuilt(tunnel)


def test_a_rings_means_are_over_its_boring_rows(tunnel, upload):
    rows = drive(120)
    upload(tunnel, text_of(rows | {"torque": rows["torque"] * np.repeat([1, -1, 1], 40)}))
    for ring, torque in zip(tunnel.rings.all(), rows["torque"].reshape(3, 40), strict=True):
        assert (ring.rows, ring.boring_rows, ring.cycles) == (40, 30, 1)
        assert ring.torque_mean == pytest.approx(torque[:30].mean())
        assert ring.torque_max == torque.max()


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
    starts = [utc(at) for at in ("2024-10-26 04:00", "2024-10-26 16:00", "2024-10-27 05:00")]
    assert [shift.start for shift in tunnel.shifts.all()] == starts
    kilowatts = 1500 * 4 * 2 * math.pi / 60
    for shift, hours in zip(tunnel.shifts.all(), (2, 13, 2), strict=True):
        found = (shift.rings, shift.metres, shift.boring_hours, shift.stopped_hours, shift.energy)
        expected = np.array([1, 1.2, 2 / 3, 1 / 3, kilowatts * 2 / 3]) * hours
        assert found == pytest.approx(expected)
    assert tunnel.rings.first().energy_per_metre == pytest.approx(kilowatts * 2 / 3 / 1.2)
    assert tunnel.summary.drive["metres"] == pytest.approx(17 * 1.2)


def test_a_gap_is_neither_boring_nor_standing_but_its_metres_count(tunnel, upload):
    upload(tunnel, text_of(take(night(1), np.r_[0:20, 200:240])))
    total = tunnel.summary.drive
    found = (total["boring_hours"], total["stopped_hours"], total["metres"])
    assert found == pytest.approx((40 / 60, 20 / 60, 4 * 1.2))


def test_a_leap_of_the_chainage_is_no_progress(tunnel, upload):
    rows = night(1)
    rows["chainage"][50] = 0
    rows["chainage"][170:] += 300
    upload(tunnel, text_of(rows))
    assert tunnel.summary.drive["metres"] == pytest.approx(17 * 1.2)


def test_a_new_machine_brings_its_indices_to_every_ring(project, tunnel, upload):
    upload(tunnel, text_of(night(1)))
    assert (tunnel.rings.first().tpi, tunnel.rings.first().fpi) == (200, None)
    tunnel.machine = project.machines.create(name="S-1", diameter=7, cutters=50)
    tunnel.save()
    summaries.current(tunnel)
    assert tunnel.rings.first().fpi == pytest.approx(10_000 / 50 / 7.5)
