"""What a study draws along the drive, and the importance of each channel: see `report`."""

import numpy as np

from projects.columns import Columns, Floats
from workers.ground.arrays import Array, Ints
from workers.ground.live import GroundModel
from workers.ground.plan import Plan
from workers.ground.report import Importance
from workers.ground.scores import SURE
from workers.ground.shapley import shap_values
from workers.ground.wording import label_and_unit

_SHOWN = ("time", "ring", "chainage", "_position", "torque", "thrust")
_EXPLAINED = 240


def along_the_drive(plan: Plan, machine: Array, ruled: Array) -> Columns:
    """`machine` and `ruled` are the probabilities of the drive's last samples."""
    samples = plan.samples
    rows = np.arange(len(samples) - len(machine), len(samples))
    confidence = machine.max(axis=1)
    predicted = {
        "predicted": machine.argmax(axis=1),
        "fused": ruled.argmax(axis=1),
        "confidence": confidence,
        "unsure": (confidence < SURE) | (not plan.forward),
        **{f"probability:{k}": chances for k, chances in enumerate(machine.T)},
    }
    last_stretch = plan.forward[-1].test if plan.forward else rows[:0]
    return {
        **{name: samples.columns[name] for name in _SHOWN if name in samples.columns},
        "mapped": np.where(samples.mapped < 0, np.nan, samples.mapped),
        "design": np.where(samples.design < 0, np.nan, samples.design),
        "last_stretch": np.isin(np.arange(len(samples)), last_stretch).astype(float),
        **{name: _spread(values, rows, len(samples)) for name, values in predicted.items()},
    }


def explained(plan: Plan, model: GroundModel, views: Array) -> tuple[Columns, list[Importance]]:
    blend, grain, count = model.blend, model.grain, len(views)
    rows = np.linspace(0, count - 1, min(count, _EXPLAINED)).astype(int)
    values = shap_values(blend, views[rows], model.background, blend.channels)
    series, importance = {}, []
    for channel in blend.channels:
        name, sizes = blend.lens.names[channel], np.abs(values[:, channel]).mean(axis=0)
        series[f"value:{name}"] = readings = plan.samples.columns[name]
        for k, shares in enumerate(values[:, channel].T):
            series[f"shap:{k}:{name}"] = _spread(shares, rows, count)
        label, unit = label_and_unit(name)
        if name == "fpi" and name not in grain.logged and np.isnan(grain.machine.cutters):
            unit = "kN per mm/rev"
        importance.append(
            Importance(
                name=name,
                label=label,
                unit=unit,
                overall=float(sizes.mean()),
                per_class=sizes.tolist(),
                usual=float(np.nanmedian(readings)),
            )
        )
    return series, sorted(importance, key=lambda each: -each["overall"])


def _spread(values: Array, rows: Ints, count: int) -> Floats:
    spread = np.full(count, np.nan)
    spread[rows] = values
    return spread
