"""What a study draws along the drive: see `report`."""

import numpy as np

from projects.columns import Columns, Floats
from workers.ground.arrays import Array, Ints
from workers.ground.confidence import SURE
from workers.ground.study.planning import Plan

_SHOWN = ("time", "ring", "chainage", "_position", "torque", "thrust")


def along_the_drive(plan: Plan, machine: Array, fused: Array) -> Columns:
    """`machine` and `fused` are the probabilities of the drive's last samples."""
    samples = plan.samples
    rows = np.arange(len(samples) - len(machine), len(samples))
    confidence = machine.max(axis=1)
    unfamiliar = plan.whole.feature_map.unfamiliar(samples.columns)
    for fold in plan.forward:
        unfamiliar[fold.test] = fold.feature_map.unfamiliar(samples.columns)[fold.test]
    predicted = {
        "predicted": machine.argmax(axis=1),
        "fused": fused.argmax(axis=1),
        "confidence": confidence,
        "unsure": (confidence < SURE) | unfamiliar[rows] | (not plan.forward),
        "unfamiliar": unfamiliar[rows],
        **{f"probability:{k}": chances for k, chances in enumerate(machine.T)},
    }
    last_stretch = plan.forward[-1].test if plan.forward else rows[:0]
    return {
        **{name: samples.columns[name] for name in _SHOWN if name in samples.columns},
        "mapped": np.where(samples.mapped < 0, np.nan, samples.mapped),
        "design": np.where(samples.design < 0, np.nan, samples.design),
        "last_stretch": np.isin(np.arange(len(samples)), last_stretch).astype(float),
        **{name: padded(values, rows, len(samples)) for name, values in predicted.items()},
    }


def padded(values: Array, rows: Ints, count: int) -> Floats:
    """NaN at all other rows."""
    spread = np.full(count, np.nan)
    spread[rows] = values
    return spread
