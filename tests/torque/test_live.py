import subprocess
import sys

import numpy as np
import pytest

from projects.columns import concatenate, take
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from workers.ml import packing
from workers.ml.packing import Unloadable
from workers.torque.live import LiveModel
from workers.torque.settings import METHODS

DRIVE = drive(1500, stops=True)
DRIVE["thrust"][::41] = np.nan
BORING = np.flatnonzero(DRIVE["torque"] > 0)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def blobs(method):
    """A model that has learnt from 1,000 boring rows and replayed 100 more."""
    model = run_on(take(DRIVE, slice(BORING[1100])), method=method, test_rows=100).model
    return model.fitted_bytes(), model.state_bytes()


def upcoming(rows):
    return take(DRIVE, slice(BORING[1100], BORING[1100] + rows))


def test_live_gives_the_numbers_of_the_replay(method, blobs):
    outcome = run_on(take(DRIVE, slice(BORING[1300])), method=method, test_rows=300)
    (fitted, state), answers = blobs, []
    for start in range(1100, 1300, 10):
        batch = take(DRIVE, slice(BORING[start], BORING[start + 10]))
        model = LiveModel.load(fitted, state)
        answer = model.predict({name: batch[name] for name in batch if name != "torque"})
        answers.append(take(answer, batch["torque"] > 0))
        model.observe(batch)
        state = model.state_bytes()
    live = concatenate(answers)
    for ours, theirs in (("torque", "predicted"), ("low", "low"), ("high", "high")):
        np.testing.assert_allclose(live[ours], outcome.series[theirs][100:], rtol=1e-9)
    for name, values in LiveModel.load(fitted, state).forecast(3000).items():
        np.testing.assert_allclose(values, outcome.model.forecast(3000)[name], rtol=1e-9)


def test_predicting_changes_nothing_and_ignores_torque(blobs):
    model, rows = LiveModel.load(*blobs), upcoming(30)
    first = model.predict(rows)
    np.testing.assert_equal(model.predict(rows | {"torque": np.zeros(30)}), first)
    assert model.state_bytes() == blobs[1]


def test_observing_leaves_other_loads_of_the_model_alone(blobs):
    before = LiveModel.load(*blobs).predict(upcoming(10))
    LiveModel.load(*blobs).observe(upcoming(50))
    np.testing.assert_equal(LiveModel.load(*blobs).predict(upcoming(10)), before)


@pytest.mark.parametrize(
    "rows",
    [
        take(DRIVE, slice(1000)),
        take(DRIVE, slice(1)),
        {"rpm": np.array([1.5, np.nan])},
        {"unknown": np.ones(3)},
        {"thrust": np.array([np.inf, 1e300, 1e14, -5, 0]), "time": np.array([5, 4, 4, 1e14, -1])},
    ],
)
def test_any_rows_get_a_finite_answer_inside_its_interval(blobs, rows):
    answer = LiveModel.load(*blobs).predict(rows)
    assert len(answer["torque"]) == len(next(iter(rows.values())))
    assert np.isfinite(list(answer.values())).all()
    assert ((answer["low"] <= answer["torque"]) & (answer["torque"] <= answer["high"])).all()


@pytest.mark.parametrize("size", [1, 300])
def test_rows_may_be_posted_in_any_number(blobs, size):
    model = LiveModel.load(*blobs)
    for start in range(0, 300, size):
        model.observe(take(upcoming(300), slice(start, start + size)))
    error = model.running_error()
    assert error["mae"] < 0.8 * error["last_value_mae"]
    assert 0.84 < error["coverage"] < 0.96
    assert len(model.state_bytes()) < 80_000


def test_the_latest_rows_are_kept_for_the_chart(blobs):
    model, rows = LiveModel.load(*blobs), upcoming(10)
    estimates = take(model.predict(rows), rows["torque"] > 0)
    model.observe(rows)
    rows = take(rows, rows["torque"] > 0)
    latest = take(model.recent(), slice(-len(rows["time"]), None))
    np.testing.assert_array_equal(latest["time"], rows["time"])
    np.testing.assert_allclose(latest["measured"], rows["torque"], rtol=1e-6)
    np.testing.assert_allclose(latest["predicted"], estimates["torque"], rtol=1e-6)


def test_rows_without_torque_teach_nothing(blobs):
    model = LiveModel.load(*blobs)
    model.observe({"thrust": np.ones(4)})
    model.observe({})
    assert model.state_bytes() == blobs[1]


def test_a_damaged_or_foreign_blob_is_unloadable(blobs, monkeypatch):
    fitted, state = blobs
    for pair in ((b"", state), (fitted[:-9], state), (fitted, state + b"x"), (state, fitted)):
        with pytest.raises(Unloadable):
            LiveModel.load(*pair)
    monkeypatch.setattr(packing, "FORMAT", packing.FORMAT + 1)
    with pytest.raises(Unloadable):
        LiveModel.load(fitted, state)


def test_a_run_s_series_outlive_a_change_of_the_models_format(monkeypatch):
    stored = packing.pack({"torque": np.arange(3.0)})
    monkeypatch.setattr(packing, "FORMAT", packing.FORMAT + 1)
    assert packing.unpack(stored)["torque"].tolist() == [0, 1, 2]
    later = packing.pack({})
    monkeypatch.undo()
    with pytest.raises(Refusal, match="Upgrade"):
        packing.unpack(later)


def test_serving_imports_nothing_heavy():
    code = "import sys, workers.torque.live; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "lightgbm", "polars", "django"} & set(loaded)
