import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import lfilter

from benchmarks.data import DATA
from benchmarks.series import slurry
from projects.columns import take
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from workers.ml.intervals import Calibration
from workers.torque.data.inputs import MOST_INPUTS, choose_inputs
from workers.torque.live import LiveModel
from workers.torque.wording import sentence


def reasons(columns, kinds=None, wanted=None):
    kinds = {name: name for name in drive(1) if name in columns} | (kinds or {})
    return {
        each["name"]: sentence(each["reason"]) for each in choose_inputs(columns, kinds, wanted)[1]
    }


def test_channels_that_give_torque_away_are_left_out_named_or_not():
    columns, random = drive(2000), np.random.default_rng(1)
    torque = columns["torque"]

    def noisy(values, share=0.01):
        return values * (1 + share * random.normal(size=len(values)))

    giveaways = {
        "power": noisy(torque * columns["rpm"] * 0.11),
        "current": noisy(np.hypot(40, torque / 30)),
        "late current": np.roll(torque, 1) / 20,
        "index": torque / columns["penetration"],
        "energy": columns["thrust"] / 40 + 160 * torque / columns["penetration"],
    }
    honest = {"cylinder": noisy(columns["thrust"] / 90), "water": noisy(np.ones(2000), 0.2)}
    found = reasons(columns | giveaways | honest | {"m1": honest["water"]}, {"m1": "motor_current"})
    assert found.keys() == {"time", "ring", "m1", *giveaways}
    assert all("mirrors torque" in found[name] for name in giveaways)
    assert "power" in reasons(columns | giveaways, wanted=["power", "thrust"])


def test_a_loose_summary_of_torque_is_left_out_unless_it_is_named():
    columns, random = drive(2000), np.random.default_rng(1)
    torque = columns["torque"]
    summaries = {
        "mean": uniform_filter1d(torque, 30, origin=14),
        "smoothed": lfilter([0.05], [1, -0.95], torque - torque[0]) + torque[0],
        "peak": maximum_filter1d(torque, 5, origin=2),
        "per cent": 5 * np.round(20 * torque / torque.max()),
        "amperes": torque / 30 + 10 * random.normal(size=2000),
    }
    assert reasons(columns | summaries).keys() == {"time", "ring", *summaries}
    assert "name it as an input" in reasons(columns | summaries)["amperes"]
    assert not reasons(columns | summaries, wanted=["amperes", "thrust"])


def test_an_unknown_column_waits_until_there_are_rows_enough_to_judge_it():
    columns = drive(12)
    assert "too few rows" in reasons(columns | {"tag": 2 * columns["torque"]})["tag"]


@pytest.mark.skipif(not DATA.exists(), reason="the public drives are not here")
def test_a_real_shield_s_power_tags_are_found_without_their_names():
    log = slurry()
    power = {name for name, kind in log.kinds.items() if kind == "cutterhead_power"}
    kinds = {name: kind for name, kind in log.kinds.items() if name not in power}
    tags = {f"tag {name}" if name in power else name: v for name, v in log.columns.items()}
    for start in (0, 60_000, 120_000):
        left_out = choose_inputs(take(tags, slice(start, start + 4000)), kinds, None)[1]
        mirrors = {each["name"] for each in left_out if "mirrors" in sentence(each["reason"])}
        assert mirrors >= {f"tag {name}" for name in power}
        assert len(mirrors) < 0.1 * len(tags)


def test_dead_constant_and_counting_columns_are_left_out():
    extra = {"dead": np.full(600, np.nan), "stuck": np.ones(600), "id": np.arange(600.0)}
    assert extra.keys() < reasons(drive() | extra).keys()


def test_of_300_channels_the_telling_ones_are_kept():
    columns, random = drive(500), np.random.default_rng(0)
    columns |= {f"tag {n}": random.normal(size=500) for n in range(300)}
    columns["torque"] += 15 * columns["tag 299"]
    report = run_on(columns).report
    assert len(report["inputs"]) == MOST_INPUTS
    assert {"tag 299", "thrust", "rpm"} <= set(report["inputs"])
    assert report["scores"][0]["mae"] < 0.6 * report["scores"][-1]["mae"]


def test_the_scored_rows_change_nothing_that_was_said_before_them():
    columns = drive(500)
    changed = {name: values.copy() for name, values in columns.items()}
    for name in ("torque", "thrust", "rpm"):
        changed[name][450:] *= 3
    first, second = (run_on(each, test_rows=100).series for each in (columns, changed))
    for name in ("predicted", "low", "high"):
        np.testing.assert_array_equal(first[name][:50], second[name][:50])


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    rows=st.integers(36, 200),
    step=st.sampled_from([0, 0.2, 1, 5, 60, 7200]),
    absent=st.sets(st.sampled_from(["time", "thrust", "rpm", "advance_speed", "penetration"])),
    faults=st.lists(
        st.tuples(
            st.sampled_from(["time", "torque", "thrust", "rpm", "penetration"]),
            st.sampled_from([np.nan, 0, -1, 1e-30, 1e14, 3.4e38, np.inf]),
            st.integers(0, 35),
        ),
        max_size=3,
    ),
    batch_rows=st.sampled_from([1, 10, 500]),
)
def test_any_log_gives_a_plain_finite_report(rows, step, absent, faults, batch_rows):
    columns = drive(rows) | {"time": step * np.arange(rows, dtype=float)}
    for name, value, row in faults:
        columns[name][row : row + 2] = value
    outcome = run_on({n: v for n, v in columns.items() if n not in absent}, batch_rows=batch_rows)
    json.dumps(outcome.report, allow_nan=False)
    assert np.isfinite(list(outcome.series.values())).all()
    model = LiveModel.load(outcome.model.fitted_bytes(), outcome.model.state_bytes())
    assert np.isfinite(model.forecast(2500)["over_limit"]).all()


@pytest.mark.parametrize(
    ("columns", "options", "advice"),
    [
        (drive(29), {}, "Upload more"),
        (drive(100), {"test_rows": 95}, "Score fewer"),
        ({"thrust": np.ones(50)}, {}, "no torque column"),
        (drive(50) | {"torque": np.ones(50)}, {}, "never changes"),
        (drive(50), {"inputs": ["nonsense"]}, "no column 'nonsense'"),
        (drive(50), {"method": "oracle"}, "no method"),
    ],
)
def test_what_cannot_be_run_is_refused_with_advice(columns, options, advice):
    with pytest.raises(Refusal, match=advice):
        run_on(columns, **options)


@pytest.mark.parametrize("row", [100, 220])
def test_one_false_reading_of_torque_is_soon_forgotten(row):
    def late_error_and_width(columns):
        series = take(run_on(columns, test_rows=200).series, slice(100, None))
        errors = np.abs(series["measured"] - series["predicted"])
        return np.array([errors.mean(), np.mean(series["high"] - series["low"])])

    spoilt = drive(400)
    spoilt["torque"][row] = 1e12
    assert (late_error_and_width(spoilt) < 1.5 * late_error_and_width(drive(400))).all()


def test_thirty_rows_are_enough():
    assert run_on(drive(30)).report["test_rows"] == 6


def test_intervals_keep_their_coverage_when_errors_grow_and_shrink():
    random, growth = np.random.default_rng(0), np.ones(10)
    calibration = Calibration.of(random.normal(size=100), np.ones(100), 10)
    for size in (1, 8, 0.3):
        inside = []
        for errors in size * random.standard_t(3, (150, 10)):
            inside.append(np.abs(errors) <= calibration.half_width(growth))
            calibration = calibration.after(errors, growth)
        assert 0.87 < np.mean(inside) < 0.93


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


def test_a_steady_drive_has_no_departure(long_run):
    assert long_run.report["departures"] == []
    assert long_run.model.departure() is None


def test_a_clogged_cutterhead_is_a_departure_and_a_spike_is_not():
    columns = drive(1500, stops=True)
    columns["torque"][900:1000] *= 1.4
    columns["torque"][1200:1203] *= 3
    (found,) = run_on(columns, test_rows=700).report["departures"]
    assert 900 <= found["first_row"] < 920
    assert 999 <= found["last_row"] < 1030
    assert 1.2 < found["measured"] / found["expected"] < 1.5

    model = run_on(take(columns, slice(800))).model
    model.observe(take(columns, slice(800, 960)))
    now = model.departure()
    assert now["measured"] > 1.2 * now["expected"]
    assert 30 < now["rows"] <= 60
    model.observe(take(columns, slice(960, 1100)))
    assert model.departure() is None
