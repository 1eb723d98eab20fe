import json

import numpy as np
import pytest

from projects.errors import Refusal
from projects.progress import silent
from tests.ground.drives import cycles, planned, runs_of, tuned
from workers.ground import study
from workers.ground.classifiers import catalogue as models
from workers.ground.settings import Settings
from workers.ground.study.tuning import kept
from workers.ground.wording import sentence
from workers.runs.registry import complete


class Killed(BaseException):
    pass


def without_times(trials):
    return [trial | {"seconds": 0} for trial in trials]


def break_model(monkeypatch, name, when=lambda params: True):
    real = models.CATALOGUE[name]

    def fit(rows, **params):
        if when(params):
            raise ValueError("no convergence")
        return real.fit(rows, **params)

    monkeypatch.setitem(models.CATALOGUE, name, real._replace(fit=fit))


def test_a_killed_study_resumes_without_repeating_a_trial():
    plan, stored = planned(cycles(runs_of(300), noise=0.3), models=["svm"], trials=9), []

    def die_in_the_seventh(done, message):
        if len(stored) == 6:
            raise Killed

    with pytest.raises(Killed):
        study.tune(plan, "svm", [], stored.append, die_in_the_seventh)
    stored, added = json.loads(json.dumps(stored, sort_keys=True)), []
    study.tune(plan, "svm", stored, added.append, silent)
    assert [trial["number"] for trial in added] == [6, 7, 8, 9]
    assert without_times(stored + added) == without_times(tuned(plan))
    study.tune(plan, "svm", stored + added, pytest.fail, silent)


def test_trials_that_fall_behind_are_pruned_and_have_no_score():
    trials = tuned(planned(cycles(runs_of(400), noise=0.3), models=["svm"], trials=12))
    pruned = [trial for trial in trials if trial["state"] == "pruned"]
    assert pruned
    assert all(trial["score"] is None and len(trial["steps"]) < 4 for trial in pruned)


def test_the_first_guess_gives_way_only_to_a_clear_lead():
    trials = [{"state": "complete", "steps": [score]} for score in (0.5, 0.53, 0.52)]
    assert kept(trials, 0.05) is trials[0]
    assert kept(trials, 0.01) is trials[1]


def test_a_study_survives_one_model_failing(monkeypatch):
    break_model(monkeypatch, "svm")
    plan, trials = planned(cycles(runs_of(200)), models=["logistic", "svm"]), []
    with pytest.raises(ValueError, match="no convergence"):
        study.tune(plan, "svm", [], trials.append, silent)
    with pytest.raises(Refusal, match=r"No model could be fitted\. svm: no convergence"):
        study.finish(plan, trials, {"svm": "no convergence"}, silent)
    study.tune(plan, "logistic", [], trials.append, silent)
    report = study.finish(plan, trials, {"svm": "no convergence"}, silent).report
    assert (report["winner"], report["failed"]) == ("logistic", {"svm": "no convergence"})


def test_a_model_survives_trials_failing(monkeypatch):
    break_model(monkeypatch, "logistic", lambda params: params["C"] != 0.003)
    trials = tuned(planned(cycles(runs_of(200)), trials=3))
    assert [trial["state"] for trial in trials] == ["complete", "failed", "failed", "final"]


def test_another_model_needs_only_an_entry(monkeypatch):
    def centroids(rows, sharpness):
        means = np.array([rows.x[rows.y == k].mean(axis=0) for k in range(rows.classes)])
        return models.exports.LinearScores(sharpness * means.T, -sharpness * (means**2).sum(1) / 2)

    monkeypatch.setitem(models.CATALOGUE, "centroids", None)
    models.entry("centroids", "Centroids", 1, models.WINDOWED, sharpness=[1.0])(centroids)
    plan = planned(cycles(runs_of(300)), models=["centroids"])
    assert study.finish(plan, tuned(plan), {}, silent).report["winner"] == "centroids"


def test_the_papers_preset_shows_its_split_beside_the_forward_score():
    plan = planned(cycles(runs_of(300)), preset="paper")
    report = study.finish(plan, tuned(plan), {}, silent).report
    confusion = report["models"][0]["random_split"]["confusion"]
    assert np.sum(confusion) == len(plan.shuffled[-1].test) != report["last_stretch"]
    assert np.trace(confusion) > np.sum(confusion, axis=1).max()
    assert "optimistic" in sentence(report["notes"][-1])
    assert Settings("paper").effort[:2] == (100, 5)


@pytest.mark.parametrize(
    "wrong",
    [{"preset": "x"}, {"models": ["x"]}, {"trials": 0}, {"label_delay": 0}, {"seed": -1}],
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(Refusal):
        complete("ground", wrong)
