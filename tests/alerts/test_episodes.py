"""Episodes equal a plain scan of the rows, however those came, and each is told of once."""

import math
from datetime import timedelta

import numpy as np
import pytest

from projects import changes
from projects.alerts import notices
from projects.columns import as_records, length, take
from projects.logs import feed, pieces, store
from projects.models import Formula, Threshold
from projects.reports import limits
from projects.simulation import rough_site
from projects.simulation.drive import simulate
from tests.api.calls import table
from tests.logs.rows import records_of, remove, text_of

STEP = 20


def plain_scan(rows, limit, value):
    """Start, end and worst value of each episode, one row at a time."""
    found, before = [], None
    for row in as_records(rows):
        reading = value(row)
        bores = row["thrust"] > 0 and row["torque"] != 0 and row["advance_speed"] > 0
        counts = bores or not limit.while_boring
        counts &= (limit.first_ring or -math.inf) <= row["ring"] <= (limit.last_ring or math.inf)
        side = (reading > (limit.above or math.inf)) - (reading < (limit.below or -math.inf))
        side *= counts
        if side and before == (side, row["time"] - STEP):
            worst = side * max(side * found[-1][2], side * reading)
            found[-1] = (found[-1][0], row["time"] + STEP, worst)
        elif side:
            found.append((row["time"], row["time"] + STEP, reading))
        before = side, row["time"]
    return [each for each in found if each[1] - each[0] >= (limit.seconds or 0)]


def listed(tunnel, limit):
    tunnel.refresh_from_db()
    found = limits.listing(tunnel).records()
    return [(e["start"], e["end"], e["worst"]) for e in found if e["threshold"] == limit.pk]


@pytest.fixture
def watched(tunnel, owner, monkeypatch):
    """Three limits, set before the first row, each with the reading that it is on."""
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 300)
    monkeypatch.setattr(feed, "LOOSE_ENDS", 4)
    monkeypatch.setattr(notices, "_BACKLOG", timedelta(0))
    changes.add(Formula(tunnel=tunnel, name="load", expression="[thrust] + 0"), owner)
    columns = simulate(rings=30, step=STEP).columns
    low, high = np.quantile(columns["torque"][columns["advance_speed"] > 0], [0.1, 0.8]).tolist()
    heavy = float(np.quantile(columns["thrust"], 0.8))
    typed = [
        ({"column": "torque", "below": low, "above": high}, lambda row: abs(row["torque"])),
        ({"column": "load", "above": heavy, "seconds": 100}, lambda row: row["thrust"]),
        (
            {
                "column": "thrust",
                "below": 5000,
                "while_boring": False,
                "first_ring": 4,
                "last_ring": 9,
            },
            lambda row: row["thrust"],
        ),
    ]
    return [(changes.add(Threshold(tunnel=tunnel, **t), owner), value) for t, value in typed]


def assert_plain(tunnel, watched):
    tunnel.refresh_from_db()
    rows = store.read(tunnel, tunnel.columns)
    for limit, value in watched:
        expected = plain_scan(rows, limit, value)
        np.testing.assert_allclose(listed(tunnel, limit), expected, rtol=1e-13)
    return [plain_scan(rows, *each) for each in watched]


def assert_told_once(tunnel, watched, expected):
    for (limit, _), episodes in zip(watched, expected, strict=True):
        alerts = tunnel.alerts.filter(cause=str(limit.pk))
        for start, end, _ in episodes:
            assert any(a < end and b >= start for alert in alerts for a, b in alert.spans)
        # Late rows can join two episodes that were told of apart.
        counts = [alert.episode_count for alert in alerts]
        assert len(episodes) <= sum(counts) <= len(episodes) + len(alerts)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_batching_gives_the_plain_scan(tunnel, watched, sweep, seed):
    faults = set(rough_site.FAULTS) - {"bad_row", "stops_dropped"}
    rows = rough_site.roughen(simulate(rings=30, step=STEP, seed=seed).columns, seed, faults)
    batches = rough_site.batches(rows, seed, 15)
    for n, batch in enumerate(batches):
        feed.store_rows(tunnel, records_of(batch), None, confirmed=True)
        if n % 3:
            sweep()
    assert_plain(tunnel, watched)
    sweep()
    expected = assert_plain(tunnel, watched)
    assert all(expected)
    assert_told_once(tunnel, watched, expected)
    count = tunnel.alerts.count()
    feed.store_rows(tunnel, records_of(batches[0]), None)
    tunnel.chunks.update(summarised=False)
    changes.look_again(tunnel=tunnel)
    sweep()
    assert tunnel.alerts.count() == count


def test_removing_restoring_and_a_new_limit_give_the_plain_scan(
    tunnel, watched, owner, upload, work, sweep, api
):
    rows = simulate(rings=30, step=STEP).columns
    third = length(rows) // 3
    logs = []
    for n in (2, 0, 1):
        logs.append(upload(tunnel, text_of(take(rows, slice(n * third, (n + 1) * third)))).log)
        sweep()
    assert_told_once(tunnel, watched, assert_plain(tunnel, watched))
    count = tunnel.alerts.count()
    remove(logs[2], work)
    sweep()
    assert_plain(tunnel, watched)
    api(owner).post(f"/api/v1/logs/{logs[2].pk}/restore/")
    work()
    sweep()
    assert_plain(tunnel, watched)
    assert (tunnel.alerts.count(), tunnel.alerts.filter(withdrawn=True).count()) == (count, 0)
    changes.change(watched[0][0], owner, below=None)
    assert_plain(tunnel, watched)
    sweep()
    assert_told_once(tunnel, watched, assert_plain(tunnel, watched))


def steady(count, step=1.0, **columns):
    rows = {"time": 1.7e9 + step * np.arange(count), "ring": np.arange(count) // 100 + 1.0}
    loads = {"torque": 1000.0, "thrust": 9000.0, "advance_speed": 30.0}
    return rows | {name: np.zeros(count) + value for name, value in (loads | columns).items()}


def test_a_slow_sensor_holds_its_reading_and_a_rare_one_is_not_missed(tunnel, upload, sweep):
    def every(nth):
        return np.where(np.arange(1000) % nth == 5, np.where(np.arange(1000) < 500, 9, 1), np.nan)

    upload(tunnel, text_of(steady(1000, slow=every(10), rare=every(400))))
    slow, rare = (tunnel.thresholds.create(column=name, above=5) for name in ("slow", "rare"))
    assert listed(tunnel, slow) == [(1.7e9 + 5, 1.7e9 + 505, 9)]
    assert len(listed(tunnel, rare)) == 2
    sweep()
    assert tunnel.alerts.count() == 2


def test_a_limit_holds_only_in_its_ground_or_its_chainage(tunnel, upload):
    upload(tunnel, text_of(steady(1000, chainage=100 + np.arange(1000) / 100)))
    tunnel.ground.create(start=100, end=110, spelling="II", source="design")
    tunnel.ground.create(start=102, end=102.995, spelling="IV")
    weak = tunnel.thresholds.create(column="thrust", above=1, ground_class="4")
    far = tunnel.thresholds.create(column="thrust", above=1, from_chainage=109)
    assert listed(tunnel, weak) == [(1.7e9 + 200, 1.7e9 + 300, 9000)]
    assert listed(tunnel, far) == [(1.7e9 + 900, 1.7e9 + 1000, 9000)]
    tunnel.ground.create(start=105, end=105.495, spelling="IV")
    assert len(listed(tunnel, weak)) == 2


@pytest.mark.parametrize("resets", [True, False])
def test_grout_per_ring_is_the_counters_increase(tunnel, upload, api, owner, resets, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 130)
    added = np.repeat([10, 6, 10, 14, 3], 100).reshape(5, 100) * (np.arange(100) > 49) / 50
    grout = (added.cumsum(axis=1) if resets else 700 + added.cumsum()).ravel().round(6)
    upload(tunnel, text_of(steady(500, 10, grout_volume=grout, wave=np.sin(np.arange(500)))))
    address = f"/api/v1/tunnels/{tunnel.pk}/"
    rings = table(api(owner).get(f"{address}rings.csv?column=grout_volume&column=wave"))
    assert rings["grout_volume_increase"].to_list() == pytest.approx([10, 6, 10, 14, 3])
    wave = np.sin(np.arange(500)).reshape(5, 100)
    for figure in ("mean", "min", "max"):
        assert rings[f"wave_{figure}"].to_numpy() == pytest.approx(
            getattr(wave, figure)(1), abs=1e-6
        )
    assert rings["wave_increase"][1] == pytest.approx(wave[1, -1] - wave[0, -1], abs=1e-5)
    tunnel.thresholds.create(column="grout_volume", figure="increase", below=8, above=12)
    found = table(api(owner).get(f"{address}episodes.csv"))
    assert found.columns[:6] == ["kind", "column", "start", "end", "ring", "worst"]
    # The last ring is short of grout so far, but is still under way.
    assert (found["ring"].to_list(), found["worst"].to_list()) == ([2, 4], pytest.approx([6, 14]))
