import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from tests.torque.transfer import w0_files
from tests.torque.transfer.machines import SOURCE, forged, machine
from workers.ml.knowledge_file import MOST_BYTES, Source
from workers.torque.transfer.knowledge import Knowledge, check, law_alone

fuzz = settings(derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)


def law_of(columns):
    return Knowledge.read(run_on(columns).knowledge).law.weights


def by_law(size=1.0):
    """Torque goes with thrust, and with the square root of advance speed, amid much noise."""
    columns, noise = drive(700, 1), np.random.default_rng(1001).normal(size=700)
    torque = columns["thrust"] * np.sqrt(columns["advance_speed"]) / 30 * np.exp(0.05 * noise)
    return columns | {"torque": size**3 * torque, "thrust": size**2 * columns["thrust"]}


def numbers(part):
    if isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from numbers(each)
    elif isinstance(part, float):
        yield part


def test_the_law_is_that_of_its_source_whatever_the_machine_s_size():
    small, large = law_of(by_law()), law_of(by_law(size=2))
    np.testing.assert_allclose(small.sum(axis=0)[:2], [1, 0.5], atol=0.15)
    np.testing.assert_allclose(large, small, atol=0.002)


def test_the_law_alone_has_room_for_nothing_but_its_weights(first_drive):
    found = json.loads(law_alone(first_drive.data))
    assert np.shape([view.pop("weights") for view in found["views"]]) == (1, 5, 3)
    assert found == {
        "kind": "cutterhead-torque-w0",
        "format": 1,
        "channels": ["thrust", "advance_speed", "rpm"],
        "rows": 2000,
        "step_seconds": 5,
        "diameter": None,
        "views": [{"block_rows": 1}],
    }


def test_a_whole_model_holds_none_of_its_source_s_readings(first_drive):
    held = np.unique(list(numbers(json.loads(first_drive.data))))
    for name in SOURCE.keys() - {"ring"}:
        for digits in (6, 17):
            readings = [float(f"{value:.{digits}g}") for value in SOURCE[name]]
            assert np.isin(readings, held).mean() < 0.005, name


def test_no_landmark_of_the_paper_s_w0_lies_near_a_row(first_drive):
    whole = Knowledge.read(first_drive.data).whole
    scale = whole.trls_svr(10).inputs_
    rows = scale.scale(np.column_stack([SOURCE[name] for name in whole.inputs]))
    nearest = np.linalg.norm(whole.paper.landmarks[:, None] - rows, axis=2).min(axis=1)
    assert nearest.min() > np.quantile(np.linalg.norm(np.diff(rows, axis=0), axis=1), 0.01) / 2


def test_a_file_reads_back_as_it_was_written(first_drive):
    assert Knowledge.read(first_drive.data).to_bytes() == first_drive.data


def test_a_file_of_the_first_release_is_still_a_source():
    data = Path(__file__).with_name("0.1.0.w0").read_bytes()
    assert (check(data)["format"], law_alone(data)) == (1, data)
    transfer = run_on(drive(60), sources=[Source("Released", data)]).report["transfer"]
    assert transfer["sources"][0]["reason"]["code"] == "law_alone"


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        (b'"format": 1', b'"format": 3', "same version"),
        (b'"format": 1', b'"format": 2', "its parts"),
        (b'"rows": 2000', b'"rows": true', "its rows"),
        (b'"diameter": null', b'"diameter": NaN', "diameter"),
        (b'"rpm"', b'"<script>"', "channels"),
        (b"[[", b"[[1e999, ", "weights"),
        (b"{", b" " * MOST_BYTES + b"{", "not a torque w0"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_law_is_refused_with_advice(first_drive, old, new, advice):
    with pytest.raises(Refusal, match=advice):
        check(law_alone(first_drive.data).replace(old, new, 1))


def put(model, path, value):
    *steps, last = path
    for step in steps:
        model = model[step]
    model[last] = value


@pytest.mark.parametrize(
    ("path", "value", "part"),
    [
        (("inputs", 0), "torque", "inputs"),
        (("inputs", 0), "cutterhead_power_2", "inputs"),
        (("inputs", 0), "\0", "inputs"),
        (("boosted", "trees", "children", 0), [0, 1], "trees"),
        (("boosted", "trees", "children", 0), [1, 10**6], "children"),
        (("boosted", "trees", "features", 0), 999, "model"),
        (("boosted", "state_space", "kalman", "w0", 0), 1e300, "w0"),
        (("boosted", "state_space", "kalman", "noise"), 0, "noise"),
        (("boosted", "state_space", "feature_map", "rpm"), None, "model"),
        (("forecaster", "horizons", 0), 10**9, "horizons"),
        (("summary", "median", -1), -5, "summary"),
        (("paper",), {"$class": "Fitted"}, "paper"),
    ],
)
def test_a_damaged_model_is_refused_with_the_part_named(first_drive, path, value, part):
    with pytest.raises(Refusal, match=f"its {part} cannot be right"):
        check(forged(first_drive, lambda model: put(model, path, value)).data)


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
def small():
    return Source("Small", run_on(machine(260, 1)).knowledge)


@settings(fuzz, max_examples=120)
@given(st.data())
def test_a_model_with_any_part_changed_is_refused_or_gives_finite_answers(small, data):
    source = forged(small, lambda model: w0_files.change_a_part(data.draw, model))
    try:
        check(source.data)
    except Refusal:
        return
    for rows in (12, 20):
        try:
            outcome = run_on(machine(rows, 2), sources=[source])
        except Refusal:
            continue
        json.dumps(outcome.report, allow_nan=False)
        assert np.isfinite(list(outcome.series.values())).all()
