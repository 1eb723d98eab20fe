"""Why a ring got its class, in plain words.

A study stores the SHAP values of some hundreds of samples. Those of any other are interpolated
from them, so that a request needs NumPy alone.
"""

import numpy as np

from projects.columns import Columns, column
from workers.ground.arrays import Array
from workers.ground.features.feature_map import NOW
from workers.ground.live import GroundModel
from workers.ground.report import Importance, Report
from workers.ml.packing import Unloadable, unpack

_REASONS, _SMALLEST = 4, 0.01
_NEAR_USUAL = 0.05
_NEIGHBOURS, _PROBABILITY_SCALE, _SQUARED_BANDWIDTH, _RIDGE = 60, 3, 10, 0.03


class Explainer:
    """Of one run. It computes the drive's features once, so it is worth keeping."""

    def __init__(self, report: Report, series: Columns, fitted: bytes) -> None:
        self.report, self.series = report, series
        names, classes = [each["name"] for each in report["importance"]], len(report["classes"])
        self.rows = np.flatnonzero(~np.isnan(series[f"shap:0:{names[0]}"]))
        self.stored = np.array(
            [[series[f"shap:{k}:{name}"][self.rows] for name in names] for k in range(classes)]
        )
        try:
            model: GroundModel = unpack(fitted)
        except Unloadable:
            self.interpolates = False
            return
        self.blend, feature_map, self.interpolates = model.blend, model.blend.feature_map, True
        self.channels = [feature_map.names.index(name) for name in names]
        self.features = feature_map.features({name: series[f"value:{name}"] for name in names})

    def sentences(self, index: int) -> list[str]:
        """The prediction and the mapped class first, and then the readings that weigh most."""
        report, series = self.report, self.series
        # Without its model, as after an upgrade, a run explains the nearest sample that it stored.
        index = index if self.interpolates else int(self.rows[np.abs(self.rows - index).argmin()])
        k, shares = self.shap_values(index)
        name, base = report["classes"][k], report["shap_base"][k]
        sentences = [
            _prediction(report, series, index),
            f"On these readings alone, the live classifier gives {name} {base + shares.sum():.0%}, "
            f"against {base:.0%} on average.",
        ]
        for channel in np.argsort(-np.abs(shares))[:_REASONS]:
            if abs(share := shares[channel]) >= _SMALLEST:
                reading = _reading(report["importance"][channel], series, index)
                side = "for" if share > 0 else "against"
                points = f"{100 * abs(share):.0f} point{'s' if abs(share) >= 0.015 else ''}"
                sentences.append(
                    f"{reading} With its recent trend, that counts {points} {side} {name}."
                )
        return sentences

    def shap_values(self, index: int) -> tuple[int, Array]:
        """The sample's class, and its values for that class, in the order of importance.

        Each channel's value is a kernel ridge regression on its features and the probabilities,
        over the explained samples whose probabilities are nearest. What remains is shared out by
        size, so that the values add up exactly.
        """
        base, predicted = np.array(self.report["shap_base"]), self.series["predicted"][index]
        if index in self.rows:
            values = self.stored[:, :, self.rows.searchsorted(index)]
            k = int(np.nan_to_num(predicted, nan=(base + values.sum(axis=1)).argmax()))
            return k, values[k]
        [own] = self.blend(self.features[[index]])
        k = int(np.nan_to_num(predicted, nan=own.argmax()))
        others = base + self.stored.sum(axis=1).T
        near = np.argsort(np.abs(others - own).sum(axis=1))[:_NEIGHBOURS]
        features = self.features[np.r_[self.rows[near], index]]
        chances = _PROBABILITY_SCALE * np.vstack([others[near], own])
        points = [np.c_[features[:, channel, NOW:], chances] for channel in self.channels]
        shares = _kernel_ridge(np.array(points), self.stored[k][:, near])
        sizes = np.abs(shares) + 1e-12
        return k, shares + (own[k] - base[k] - shares.sum()) * sizes / sizes.sum()


def _kernel_ridge(points: Array, known: Array) -> Array:
    """For each channel, the value at its last point from those known at the others."""
    norms = (points**2).sum(axis=2)
    squares = norms[:, :, None] + norms[:, None] - 2 * points @ points.swapaxes(1, 2)
    kernel = np.exp(-squares / _SQUARED_BANDWIDTH)
    gram = kernel[:, :-1, :-1] + _RIDGE * np.eye(known.shape[1])
    return (np.linalg.solve(gram, kernel[:, :-1, -1:])[..., 0] * known).sum(axis=1)


def _name(report: Report, series: Columns, index: int) -> str:
    ring, chainage = (column(series, name)[index] for name in ("ring", "chainage"))
    unit = report["unit"]
    if unit == "ring" and not np.isnan(ring):
        return f"ring {ring:.0f}"
    return f"{unit} {index + 1}" if np.isnan(chainage) else f"the {unit} at {chainage:,.1f} m"


def _prediction(report: Report, series: Columns, index: int) -> str:
    place, classes = _capital(_name(report, series, index)), report["classes"]
    predicted, mapped = series["predicted"][index], series["mapped"][index]
    if np.isnan(predicted):
        said = f"{place} is at the start of the drive, before there was a model to predict it."
    else:
        doubt = ", unsure" if series["unsure"][index] else ""
        said = (
            f"{place} was predicted to be {classes[int(predicted)]} "
            f"({series['confidence'][index]:.0%}{doubt})."
        )
        if column(series, "unfamiliar")[index] == 1:
            said += " Its readings are unlike any that the model had learnt from."
    return said if np.isnan(mapped) else f"{said} It is mapped as {classes[int(mapped)]}."


def _reading(channel: Importance, series: Columns, index: int) -> str:
    value, usual = series[f"value:{channel['name']}"][index], channel["usual"]
    label = _capital(channel["label"])
    if np.isnan(value) or usual is None:
        return f"{label} has no reading here."
    near = abs(value - usual) <= _NEAR_USUAL * abs(usual)
    side = "near" if near else "above" if value > usual else "below"
    unit = f" {channel['unit']}" if channel["unit"] else ""
    return f"{label} is {_number(value)}{unit}, {side} its usual {_number(usual)}."


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
