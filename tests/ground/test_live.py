import subprocess
import sys

import numpy as np
import pytest

from projects.columns import length, take
from projects.drive.cycles import State, mark
from projects.simulation.drive import simulate
from tests.ground.drives import (
    CLASSES,
    SIMULATED,
    by_chainage,
    by_ring,
    cycles,
    nothing,
    planned,
    runs_of,
    studied,
)
from workers.ground.live import LiveGround
from workers.ground.mapping.fusion import LongSection
from workers.ml.knowledge_file import Source
from workers.ml.packing import Unloadable, pack

LABELS, DELAY = runs_of(2600), 5


def reloaded(live):
    return LiveGround.load(live.fitted_bytes(), live.state_bytes())


def chances(answers):
    return np.array([list(answer["probabilities"].values()) for answer in answers])


def unlabelled(start, end, labels=LABELS):
    rows = take(cycles(labels, seed=1), slice(start, end))
    return {name: values for name, values in rows.items() if name != "ground_class"}


@pytest.fixture(scope="module")
def raw():
    """A raw log, studied up to the middle of a cycle."""
    drive = simulate(rings=150, step=15)
    cut = np.flatnonzero(drive.columns["ring"] == 121)[60]
    mapped = by_chainage(drive)
    outcome = studied(take(drive.columns, slice(cut)), mapped=mapped, classes=SIMULATED)
    return outcome, take(drive.columns, slice(cut, None)), mapped


def test_raw_rows_are_classified_as_they_come(raw):
    outcome, rows, mapped = raw
    assert (outcome.report["unit"], outcome.report["samples"]) == ("ring", 121)
    answers = reloaded(outcome.model).predict(rows, SIMULATED, nothing, nothing)
    right = np.array([SIMULATED.index(answer["label"]) for answer in answers]) == mapped(rows)
    assert right[mark(rows).state == State.STEADY].mean() > 0.75
    assert chances(answers).sum(axis=1) == pytest.approx(1)


def test_answers_do_not_depend_on_how_the_rows_are_batched(raw):
    outcome, rows, _ = raw
    rows, live, pieces = take(rows, slice(900)), reloaded(outcome.model), []
    whole = live.predict(rows, SIMULATED, nothing, nothing)
    for start in range(0, length(rows), 7):
        batch = take(rows, slice(start, start + 7))
        pieces += live.predict(batch, SIMULATED, nothing, nothing)
        live.observe({name: batch[name] for name in live.columns if name in batch})
        live = reloaded(live)
    assert chances(pieces) == pytest.approx(chances(whole), abs=1e-5)


def test_a_model_of_raw_rows_also_takes_one_row_per_cycle(raw):
    outcome, rows, mapped = raw
    steady = np.flatnonzero(mark(rows).state == State.STEADY)
    rings = rows["ring"][steady]
    rows = take(rows, np.array([steady[rings == ring][30] for ring in range(122, 151)]))
    answers = outcome.model.predict(rows, SIMULATED, nothing, nothing)
    assert np.mean([SIMULATED.index(a["label"]) for a in answers] == mapped(rows)) > 0.6


def test_a_long_stop_at_the_end_of_the_log_does_not_blind_the_face():
    drive = simulate(rings=100, step=15)
    rows = take(drive.columns, np.r_[: length(drive.columns), [-1] * 5000])
    rows["time"] = 15.0 * np.arange(length(rows))
    live = studied(rows, mapped=by_chainage(drive), classes=SIMULATED).model
    face = live.ahead(SIMULATED, by_chainage(drive), nothing)[0]
    assert (face["label"], face["unsure"]) == (drive.ground[-1].ground, False)


def test_predicting_changes_nothing(outcome):
    live, rows = reloaded(outcome.model), unlabelled(600, 650)
    live.predict(rows, CLASSES, nothing, nothing)
    assert live.state_bytes() == outcome.model.state_bytes()
    live.observe(rows)
    assert live.state_bytes() != outcome.model.state_bytes()


def test_it_holds_up_with_no_new_label_for_kilometres(outcome):
    answers = outcome.model.predict(unlabelled(600, 2600), CLASSES, by_ring(LABELS[:600]), nothing)
    right = np.array([CLASSES.index(answer["label"]) for answer in answers]) == LABELS[600:]
    unsure = np.array([answer["unsure"] for answer in answers])
    assert right[-1000:].mean() > 0.7
    assert right[~unsure].mean() > right[unsure].mean() + 0.15


def test_the_labels_of_the_rows_being_predicted_are_not_looked_up(outcome):
    rows = unlabelled(600, 700)
    assert outcome.model.predict(rows, CLASSES, by_ring(LABELS), nothing) == outcome.model.predict(
        rows, CLASSES, by_ring(LABELS[:600]), nothing
    )


def test_a_later_label_counts_and_fades_with_distance(outcome):
    def pull(bored):
        live = reloaded(outcome.model)
        live.observe(unlabelled(600, bored, np.ones(2600, int)))
        told, untold = (
            live.ahead(CLASSES, mapped, nothing)[0]["probabilities"]["IV"]
            for mapped in (by_ring(np.r_[LABELS[:600], [2] * 20]), nothing)
        )
        return told - untold

    assert pull(622) > 0.1
    assert pull(622) > abs(pull(800)) > abs(pull(900)) == 0


def test_a_label_counts_for_nothing_across_a_long_gap_in_the_log(outcome):
    def pull(gap):
        rows = unlabelled(600, 601)
        rows["chainage"] -= gap
        told, untold = (
            live.predict(rows, CLASSES, mapped, nothing)[0]["probabilities"]["IV"]
            for mapped in (by_ring(np.full(600, 2)), by_ring(np.full(600, 0)))
        )
        return told - untold

    live = outcome.model
    assert pull(0) > 0.1
    assert pull(1000) == 0


def test_the_series_is_carried_on_to_the_face_with_the_classes_that_were_answered(outcome):
    live, rows = reloaded(outcome.model), unlabelled(600, 1400)
    answers = live.predict(rows, CLASSES, nothing, nothing)
    assert length(live.carry_on(outcome.series)) == 600
    for start in range(0, 800, 150):
        live.observe(take(rows, slice(start, start + 150)))
    series = reloaded(live).carry_on(outcome.series)
    assert series["ring"].tolist() == list(range(1, 1401))
    assert series["confidence"][600:] == pytest.approx(chances(answers).max(1), 1e-4)


@pytest.mark.parametrize("labels_end", [0, 600, 1100])
def test_live_answers_are_those_of_the_replay_that_is_scored(labels_end):
    rows = cycles(LABELS[:1100], noise=0.4)
    rows["chainage"][700:] -= 100
    live = studied(take(rows, slice(600))).model
    blend, fusion = live.model.blend, live.model.fusion
    seen = blend(blend.feature_map.features(planned(rows).samples.columns))
    labels = np.where(np.arange(1100) < labels_end, LABELS[:1100], -1)
    section = LongSection(seen, labels, nothing(rows), rows["chainage"])
    replayed = fusion(section, section.faces(np.arange(400, 1100), DELAY))[200:]
    # Labels that keep coming are each known at their own row, so those rows go one at a time.
    size, end = (1, 720) if labels_end > 600 else (50, 1100)
    answers = []
    for start in range(600, end, size):
        batch = take(rows, slice(start, start + size))
        known = labels[: max(start - DELAY + 1, 600 * (size > 1))]
        answers += live.predict(batch, CLASSES, by_ring(known), nothing)
        live.observe(batch)
    assert chances(answers)[5:] == pytest.approx(replayed[5 : end - 600], abs=1e-4)


def test_a_class_first_mapped_after_the_run_is_matched_by_name(outcome):
    live, grown = reloaded(outcome.model), ["I", *CLASSES]
    live.observe(unlabelled(600, 610))
    known = live.ahead(grown, by_ring(LABELS[:610] + 1), nothing)
    assert chances(known)[:, :4] == pytest.approx(
        chances(live.ahead(CLASSES, by_ring(LABELS[:610]), nothing))
    )
    assert live.ahead(grown, by_ring(np.r_[LABELS[:600] + 1, [0] * 10]), nothing)[0]["label"] == "I"


def test_confidence_falls_with_the_distance_ahead(outcome):
    ahead = outcome.model.ahead(CLASSES, by_ring(LABELS[:600]), nothing)
    assert [(each["ahead"], each["unit"]) for each in ahead] == [(n, "ring") for n in (0, 1, 3, 5)]
    assert chances(ahead)[0].max() > chances(ahead)[-1].max()


@pytest.mark.parametrize(
    "rows",
    [
        {"thrust": np.array([9000.0, np.nan])},
        {"thrust": np.array([np.inf, 1e300]), "torque": np.array([-1e29, 1e29])},
        {"unknown": np.zeros(2)},
        {name: 1000 * values for name, values in unlabelled(0, 2).items()},
    ],
)
def test_empty_or_outlandish_rows_are_answered_but_unsure(outcome, rows):
    answers = outcome.model.predict(rows, CLASSES, nothing, nothing)
    assert [answer["unsure"] for answer in answers] == [True, True]
    assert chances(answers).sum(axis=1) == pytest.approx(1)


def test_readings_beyond_all_that_was_learnt_are_called_unfamiliar(outcome):
    rows = unlabelled(600, 800)
    rows["thrust"][150:] /= 10
    answers = outcome.model.predict(rows, CLASSES, nothing, nothing)
    assert np.mean([answer["unfamiliar"] for answer in answers[:150]]) < 0.03
    assert all(answer["unfamiliar"] and answer["unsure"] for answer in answers[150:])


def test_damaged_or_foreign_bytes_are_unloadable(outcome):
    for fitted in (outcome.model.fitted_bytes()[:-9], pack({"another": "model"})):
        with pytest.raises(Unloadable):
            LiveGround.load(fitted, outcome.model.state_bytes())


SERVE = """
import pathlib, sys
from workers.ground import explanations, live, settings, transfer, wording
from workers.ml.packing import unpack
model, run, own = (pathlib.Path(name).read_bytes() for name in sys.argv[1:])
unpack(model)
explanations.Explainer(*unpack(run), own).sentences(1)
slow = {"sklearn", "jax", "lightgbm", "optuna", "scipy", "shap", "numba", "django"}
print(slow & set(sys.modules))
"""


def test_a_model_is_served_and_explained_without_any_learning_library(outcome, tmp_path):
    sources = [Source("North", outcome.portable)]
    live = studied(cycles(runs_of(50)), mapped=nothing, sources=sources).model
    (tmp_path / "model").write_bytes(live.fitted_bytes())
    (tmp_path / "run").write_bytes(pack([outcome.report, outcome.series]))
    (tmp_path / "own").write_bytes(outcome.model.fitted_bytes())
    command = [sys.executable, "-c", SERVE, *(tmp_path / name for name in ("model", "run", "own"))]
    assert subprocess.check_output(command, text=True) == "set()\n"
