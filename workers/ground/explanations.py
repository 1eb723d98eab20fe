"""Why a ring got its class, in plain words."""

import numpy as np

from projects.columns import Columns, column
from workers.ground.arrays import Array
from workers.ground.live import GroundModel
from workers.ground.report import Importance, Report
from workers.ground.shapley import shap_values
from workers.ml.packing import unpack

_REASONS, _SMALLEST = 4, 0.01
_NEAR_USUAL = 0.05


def explain(report: Report, series: Columns, index: int, fitted: bytes) -> list[str]:
    """The prediction and the mapped class first, and then the readings that weigh most."""
    sentences = [_verdict(report, series, index)]
    shares = _shares(report, series, index, unpack(fitted))
    chances = report["shap_base"] + shares.sum(axis=0)
    predicted = series["predicted"][index]
    k = int(chances.argmax() if np.isnan(predicted) else predicted)
    name = report["classes"][k]
    sentences.append(
        f"On these readings alone, the live classifier gives {name} {chances[k]:.0%}, against "
        f"{report['shap_base'][k]:.0%} on average."
    )
    for channel in np.argsort(-np.abs(shares[:, k]))[:_REASONS]:
        if abs(share := shares[channel, k]) >= _SMALLEST:
            reading = _reading(report["importance"][channel], series, index)
            side = "for" if share > 0 else "against"
            points = f"{100 * abs(share):.0f} point{'s' if abs(share) >= 0.015 else ''}"
            sentences.append(
                f"{reading} With its recent trend, that counts {points} {side} {name}."
            )
    return sentences


def _shares(report: Report, series: Columns, index: int, model: GroundModel) -> Array:
    blend, names = model.blend, model.blend.lens.names
    past = {name: column(series, f"value:{name}")[: index + 1] for name in names}
    views = blend.lens.features(past)[-1:]
    [shares] = shap_values(blend, views, model.background, blend.channels, rounds=2)
    return shares[[names.index(each["name"]) for each in report["importance"]]]


def _name(report: Report, series: Columns, index: int) -> str:
    ring, chainage = (column(series, name)[index] for name in ("ring", "chainage"))
    unit = report["unit"]
    if unit == "ring" and not np.isnan(ring):
        return f"ring {ring:.0f}"
    return f"{unit} {index + 1}" if np.isnan(chainage) else f"the {unit} at {chainage:,.1f} m"


def _verdict(report: Report, series: Columns, index: int) -> str:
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
