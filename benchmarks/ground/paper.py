"""The paper's method, as a rival: its plain recipe, and its whole study with our tuning."""

import numpy as np

from benchmarks.ground.drives import DELAY, Drive, tuned
from workers.ground.arrays import Ints
from workers.ground.features.readings import readings, with_indices
from workers.ground.settings import Settings
from workers.ground.study.training import Trainer

SETTINGS = Settings("paper", trials=Settings().effort.trials)


def recipe(drive: Drive, start: int, end: int) -> Ints:
    """Every column but the chainage, scaled from 0 to 1, then SMOTE and an untuned LightGBM."""
    from imblearn.over_sampling import SMOTE
    from lightgbm import LGBMClassifier
    from sklearn.preprocessing import MinMaxScaler

    columns = [values for name, values in drive.rows.items() if name != "chainage"]
    table, labels = (
        np.nan_to_num(np.transpose(columns), posinf=0, neginf=0),
        drive.labels[: start - DELAY + 1],
    )
    table = MinMaxScaler().fit(table[: len(labels)]).transform(table)
    neighbours = min(5, np.unique_counts(labels).counts.min() - 1)
    rows = SMOTE(k_neighbors=neighbours, random_state=0).fit_resample(table[: len(labels)], labels)
    return np.asarray(LGBMClassifier(verbose=-1, n_jobs=1).fit(*rows).predict(table[start:end]))


def study(drive: Drive, start: int, end: int) -> Ints:
    """The paper keeps the classifier that is most accurate on its random split, and no more."""
    plan = drive.plan(SETTINGS, start)
    finals = [trial for trial in tuned(plan) if trial["state"] == "final"]
    best = max(finals, key=lambda final: final["random_split"]["accuracy"])
    classifier = Trainer(plan, plan.whole, best["model"]).fit(best["params"], lambda: None)
    sampling = plan.samples.sampling
    samples = with_indices(readings(drive.part(0, end), sampling), sampling)
    features = plan.whole.feature_map.features(samples)
    return classifier(features[start:]).argmax(axis=1)
