import numpy as np
import pytest

from tests.torque.drives import drive, run_on


@pytest.fixture(scope="module")
def long_run():
    return run_on(drive(3000), test_rows=1500)


def test_the_forecast_beats_the_last_value_and_knows_how_sure_it_is(long_run):
    horizons = long_run.report["forecast"]
    assert {5, 50, 60, 300} <= {horizon["seconds"] for horizon in horizons}
    errors = np.array([(h["mae"], h["last_value_mae"], h["coverage"]) for h in horizons])
    assert errors[:10, 0].sum() < 0.92 * errors[:10, 1].sum()
    assert errors[0, 0] < errors[-1, 0]
    assert 0.87 < errors[:, 2].mean() < 0.93


def test_the_forecast_is_judged_against_the_rows_that_it_was_for(long_run):
    series, third = long_run.series, long_run.report["forecast"][2]
    naive = np.abs(series["measured"] - series["last_value"])[2::10]
    assert third["last_value_mae"] == pytest.approx(naive.mean())


def test_the_chance_of_passing_a_limit_agrees_with_the_interval(long_run):
    estimates = long_run.model.forecast(None)
    assert np.isnan(estimates["over_limit"]).all()
    limits = (0, estimates["low"][0], estimates["torque"][0], estimates["high"][0], 1e6)
    chances = [long_run.model.forecast(limit)["over_limit"][0] for limit in limits]
    assert chances == pytest.approx([1, 0.95, 0.5, 0.05, 0], abs=0.005)
