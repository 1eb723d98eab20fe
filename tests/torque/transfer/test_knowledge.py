import json
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings

from projects.columns import take
from projects.drive.indices import Specification
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from tests.torque.transfer import w0_files
from workers.ml.knowledge_file import MOST_BYTES, Source
from workers.torque.live import LiveModel
from workers.torque.settings import Settings
from workers.torque.transfer import knowledge
from workers.torque.transfer.knowledge import ColdStart, check, gains
from workers.torque.transfer.w0 import W0
from workers.torque.wording import sentence

fuzz = settings(derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
KINDS = {name: name for name in drive(1)}
MACHINE = Specification(diameter=7)


def by_law(rows, seed, size=1.0):
    """Torque goes with thrust, and with the square root of advance speed, amid much noise."""
    columns, random = drive(rows, seed), np.random.default_rng(seed + 1000)
    law = columns["thrust"] * np.sqrt(columns["advance_speed"]) / 30
    torque = law * np.exp(0.05 * random.normal(size=rows))
    return columns | {"torque": size**3 * torque, "thrust": size**2 * columns["thrust"]}


def weights_of(data):
    return np.array([view.weights for view in W0.read(data).views])


SOURCE = by_law(700, 1, size=2)
TARGET = by_law(330, 2)


@pytest.fixture(scope="module")
def good():
    return Source("Alike", run_on(SOURCE).w0)


@pytest.fixture(scope="module")
def shuffled():
    torque = np.random.default_rng(0).permutation(SOURCE["torque"])
    return Source("Shuffled", run_on(SOURCE | {"torque": torque}).w0)


@pytest.fixture(scope="module")
def backwards(good):
    found = json.loads(good.data)
    for view in found["views"]:
        view["weights"] = (-3 * np.array(view["weights"])).tolist()
    return Source("Backwards", json.dumps(found).encode())


def test_a_w0_holds_the_law_of_its_source(good):
    weights = W0.read(good.data).views[0].weights
    np.testing.assert_allclose(weights.sum(axis=0)[:2], [1, 0.5], atol=0.15)
    assert check(good.data) == {
        "format": 1,
        "channels": ["thrust", "advance_speed", "rpm"],
        "rows": 700,
        "step_seconds": 5,
        "diameter": None,
    }


def test_a_w0_has_room_for_nothing_but_its_weights(good):
    found = json.loads(good.data)
    assert found.keys() == {"kind", "views", *check(good.data)}
    assert [view.keys() for view in found["views"]] == [{"block_rows", "weights"}] * 2
    assert np.shape([view["weights"] for view in found["views"]]) == (2, 5, 3)


def test_drives_that_share_no_reading_give_the_same_w0(good):
    other = {name: 7.3 * values + (name == "ring") for name, values in SOURCE.items()}
    other["time"] = SOURCE["time"] / 7.3  # so the cutterhead turns as far between rows
    assert not any((other[name] == SOURCE[name]).any() for name in SOURCE)
    np.testing.assert_allclose(weights_of(run_on(other).w0), weights_of(good.data), atol=0.002)


@pytest.mark.parametrize("row", [0, 350, -1])
def test_no_single_row_can_be_read_from_a_w0(good, row):
    marked = {name: values.copy() for name, values in SOURCE.items()}
    for name, factor in (("torque", 1.1), ("thrust", 1.05), ("advance_speed", 1.1)):
        marked[name][row] *= factor
    np.testing.assert_allclose(weights_of(run_on(marked).w0), weights_of(good.data), atol=0.02)


def test_an_alike_source_helps_and_bad_ones_cost_at_most_two_per_cent(good, shuffled, backwards):
    targets = [by_law(330, seed) for seed in range(2, 6)]
    saved = np.array([gains(t, KINDS, MACHINE, [good, shuffled, backwards]) for t in targets])
    assert saved[:, 0].min() > 0
    assert saved.min() > -0.02


def test_a_run_ranks_its_sources_and_says_why(good, shuffled, backwards):
    report = run_on(take(TARGET, slice(150)), sources=[shuffled, backwards, good]).report
    json.dumps(report, allow_nan=False)
    best, *rest = report["transfer"]["sources"]
    assert (best["index"], best["name"]) == (2, "Alike")
    assert best["weight"] > 0.5
    assert "less error" in sentence(best["reason"])
    assert [source["weight"] for source in rest] == pytest.approx([0, 0], abs=0.01)
    assert [point["rows"] for point in report["transfer"]["curve"]] == [10, 30, 100]


def test_a_useless_source_leaves_the_model_as_it_would_be_without(shuffled):
    rows = take(TARGET, slice(60))
    given, alone = run_on(rows, sources=[shuffled]), run_on(rows)
    np.testing.assert_equal(given.series, alone.series)
    assert not given.report["transfer"]["helped"]
    assert alone.report["transfer"] is None


def test_a_model_keeps_all_it_needs_of_its_sources(good):
    replayed = run_on(take(TARGET, slice(50)), sources=[good], test_rows=20).series["predicted"]
    model = run_on(take(TARGET, slice(40)), sources=[good], test_rows=10).model
    loaded = LiveModel.load(model.fitted_bytes(), model.state_bytes())
    assert len(loaded.fitted.estimator.laws_) == 2
    np.testing.assert_allclose(loaded.predict(take(TARGET, slice(40, 50)))["torque"], replayed[10:])


def test_with_a_source_fifteen_rows_are_enough(good):
    report = run_on(take(TARGET, slice(15)), sources=[good]).report
    assert report["test_rows"] == 3
    assert report["transfer"]["curve"]


def test_penetration_stands_in_for_advance_speed(good):
    without = {name: values for name, values in TARGET.items() if name != "advance_speed"}
    trials = [ColdStart.at_start(c, KINDS, 30, Settings()) for c in (TARGET, without)]
    designs = [trial.alone.backtest(trial.history).features.design for trial in trials]
    np.testing.assert_allclose(*(np.diff(design, axis=0) for design in designs), atol=0.002)


def test_a_tunnel_with_no_portable_channel_neither_gives_nor_gains(good):
    columns = {"torque": TARGET["torque"][:60], "tag": TARGET["rpm"][:60]}
    outcome = run_on(columns, sources=[good])
    assert outcome.w0 is None
    assert "shares none" in sentence(outcome.report["transfer"]["sources"][0]["reason"])
    assert gains(columns, {"torque": "torque"}, MACHINE, [good]) == [None]


@pytest.mark.parametrize("columns", [take(TARGET, slice(20)), {"thrust": np.ones(99)}, {}])
def test_too_few_rows_have_no_gain(good, columns):
    assert gains(columns, KINDS, MACHINE, [good]) == [None]


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        (b'"format": 1', b'"format": 2', "same version"),
        (b'"rows": 700', b'"rows": true', "its rows"),
        (b'"diameter": null', b'"diameter": NaN', "diameter"),
        (b'"rpm"', b'"<script>"', "channels"),
        (b"[[", b"[[1e999, ", "weights"),
        (b"{", b" " * MOST_BYTES + b"{", "not a torque w0"),
    ],
)
def test_a_damaged_file_is_refused_with_advice(good, old, new, advice):
    with pytest.raises(Refusal, match=advice):
        check(good.data.replace(old, new, 1))


@settings(fuzz, max_examples=150)
@given(w0_files.any_file)
@example(pickle.dumps({"kind": "cutterhead-torque-w0"}))
@example(b"[" * 10_000)
@example(b"9" * 10_000)
def test_any_file_is_described_or_refused(data):
    try:
        json.dumps(check(data), allow_nan=False)
    except Refusal as refusal:
        assert str(refusal).endswith(".")  # noqa: PT017


@pytest.fixture(scope="module")
def trial():
    return ColdStart.at_start(TARGET, KINDS, 30, Settings())


@settings(fuzz, max_examples=15)
@given(w0_files.valid)
def test_no_valid_file_can_poison_a_model(trial, data):
    point = trial.point(MACHINE, knowledge.read([Source("Stranger", data)]))
    assert point["with"] < 1.03 * point["without"]
