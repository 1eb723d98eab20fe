import pytest

from projects.drive.cycles import State, mark
from projects.simulation.drive import simulate
from tests.ground.drives import (
    SIMULATED,
    by_chainage,
    planned,
)


def test_samples_are_the_steady_means_however_the_log_is_cut(monkeypatch):
    from workers.ground.features import samples

    drive = simulate(rings=60, step=10)
    rows, options = drive.columns, {"mapped": by_chainage(drive), "classes": SIMULATED}
    monkeypatch.setattr(samples, "_ROWS_AT_ONCE", 5000)
    steady = mark(rows).state == State.STEADY
    means = [rows["thrust"][steady & (rows["ring"] == ring)].mean() for ring in range(1, 61)]
    assert planned(rows, **options).samples.columns["thrust"] == pytest.approx(means)
