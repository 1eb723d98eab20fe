import numpy as np
import polars as pl
import pytest

from projects.logs import pieces, uploads
from projects.models import Tunnel
from projects.reports import explorer, outline


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 2_000)
    monkeypatch.setattr(outline, "_MOST_PIECES", 400)


def rows(first, count, spike=None):
    number = np.arange(first, first + count)
    torque = np.random.default_rng(first).uniform(900, 1100, count).round(1)
    if spike is not None:
        torque[number == spike] = 5000
    table = pl.DataFrame(
        {
            "time": 1_750_000_000 + number,
            "ring": number // 700,
            "chainage": 9000 - number / 1000,
            "torque": torque,
        }
    )
    return table.write_csv()


def view(tunnel, *arguments):
    return explorer.view(Tunnel.objects.get(pk=tunnel.pk), ["torque"], *arguments)


def test_a_peak_of_one_row_is_kept_at_every_zoom_and_on_every_axis(tunnel, upload, sweep):
    upload(tunnel, rows(0, 30_500, spike=12_345))
    sweep()
    assert tunnel.outlines.exists()
    for axis, place, unit in (
        ("time", 1_750_012_345, 1),
        ("chainage", 8987.655, 0.001),
        ("ring", 17.635, 1 / 700),
    ):
        for reach in (1e6, 8_000, 2_000, 300):
            seen = view(tunnel, axis, place - reach * unit, place + reach * unit)
            assert seen.high["torque"].max() == 5000
            assert 100 < len(seen.x) <= 2 * explorer.BINS
            assert (
                abs(seen.x[seen.high["torque"].argmax()] - place) <= min(reach, 30_000) * unit / 20
            )
        assert set(seen.rows) == {1}


def test_the_outline_follows_late_rows_and_removals(owner, tunnel, upload, sweep, work):
    def agrees(count, peak):
        for _ in range(2):  # before the sweep has mended the outline, and after
            seen = view(tunnel)
            assert (seen.rows.sum(), seen.high["torque"].max() == 5000) == (count, peak)
            sweep()

    upload(tunnel, rows(0, 9_000))
    upload(tunnel, rows(12_000, 20_000))
    agrees(29_000, False)
    late = upload(tunnel, rows(9_000, 3_000, spike=10_000)).log
    agrees(32_000, True)
    upload(tunnel, rows(32_000, 40_000))
    agrees(72_000, True)
    uploads.start_removal(late, owner)
    work()
    agrees(69_000, False)


def test_a_log_with_no_place_is_drawn_by_row(api, owner, tunnel, upload):
    upload(tunnel, "Torque,Thrust\n100,9000\n120,9100\n")
    found = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/series/?channel=torque").json()
    assert found["axis"] == "row"
    assert [point["high"]["torque"] for point in found["points"]] == [100, 120]
    refused = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/series/?channel=torque&axis=time")
    assert "have no time" in refused.json()["detail"]
