import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects.columns import take
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from workers.torque.live import LiveModel


def test_the_scored_rows_change_nothing_that_was_said_before_them():
    columns = drive(500)
    changed = {name: values.copy() for name, values in columns.items()}
    for name in ("torque", "thrust", "rpm"):
        changed[name][450:] *= 3
    first, second = (run_on(each, test_rows=100).series for each in (columns, changed))
    for name in ("predicted", "low", "high"):
        np.testing.assert_array_equal(first[name][:50], second[name][:50])
        assert not np.allclose(first[name][50:], second[name][50:])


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


@pytest.mark.parametrize("method", ["default", "trls-svr"])
def test_no_method_is_fitted_to_a_false_reading(method):
    spoilt = drive(400)
    spoilt["torque"][100] = 1e12
    clean, found = (run_on(each, method=method).report["scores"] for each in (drive(400), spoilt))
    assert [each["mae"] for each in found] == pytest.approx([each["mae"] for each in clean], 0.1)


def test_thirty_rows_are_enough():
    assert run_on(drive(30)).report["test_rows"] == 6
