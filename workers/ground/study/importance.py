"""SHAP values of the live classifier (the paper, equation 20), and each channel's importance.

A channel counts as one feature, together with its lags and trailing means.
"""

import os
from functools import partial

import numpy as np

from projects.columns import Columns
from projects.drive.indices import DEFINITIONS
from projects.reading.channels import CHANNELS
from workers.ground.arrays import Array, Ints
from workers.ground.classifiers.blend import GroundBlend
from workers.ground.live import GroundModel
from workers.ground.report import Importance
from workers.ground.study.series import padded

_BACKGROUND, _EXPLAINED = 8, 240  # samples


def background(features: Array, classes: Ints) -> Array:
    """The mean features of equal shares of the samples, sorted by class: no real row is kept."""
    parts = np.array_split(np.argsort(classes, kind="stable"), min(_BACKGROUND, len(features)))
    return np.stack([features[part].mean(axis=0) for part in parts])


def shap_values(blend: GroundBlend, features: Array, references: Array) -> Array:
    """(samples, channels, classes), which add up to the probabilities less the references' mean.

    Each reference gets one permutation of its own, forwards and backwards. The samples are
    explained together, as the outputs of one model, so that the blend is called on whole batches.
    """
    # shap would spend longer compiling its loops than they take uncompiled.
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    import shap

    def masked(reference: Array, masks: Array) -> Array:
        return np.array([blend(np.where(m[:, None], features, reference)).ravel() for m in masks])

    samples, channels, _ = features.shape
    values = []
    for seed, reference in enumerate(references):
        explainer = shap.PermutationExplainer(
            partial(masked, reference), lambda mask, _: mask[None], seed=seed
        )
        found = explainer(np.ones((1, channels)), max_evals=2 * channels + 1, silent=True)
        values.append(found.values.reshape(channels, samples, -1))
    return np.mean(values, axis=0).swapaxes(0, 1)


def explained(
    model: GroundModel, samples: Columns, features: Array
) -> tuple[Columns, list[Importance]]:
    """For samples spread evenly along the drive."""
    blend, sampling, count = model.blend, model.sampling, len(features)
    rows = np.linspace(0, count - 1, min(count, _EXPLAINED)).astype(int)
    values = shap_values(blend, features[rows], model.background)
    series, importance = {}, []
    for channel in blend.channels:
        name, sizes = blend.feature_map.names[channel], np.abs(values[:, channel]).mean(axis=0)
        series[f"value:{name}"] = samples[name]
        for k, shares in enumerate(values[:, channel].T):
            series[f"shap:{k}:{name}"] = padded(shares, rows, count)
        label, unit = _label_and_unit(name)
        if name == "fpi" and name not in sampling.logged and np.isnan(sampling.machine.cutters):
            unit = "kN per mm/rev"
        importance.append(
            Importance(
                name=name,
                label=label,
                unit=unit,
                overall=float(sizes.mean()),
                per_class=sizes.tolist(),
                usual=float(np.nanmedian(samples[name])),
            )
        )
    return series, sorted(importance, key=lambda each: -each["overall"])


def _label_and_unit(name: str) -> tuple[str, str]:
    if name in CHANNELS:
        return CHANNELS[name].label, CHANNELS[name].unit
    return DEFINITIONS[name][:2] if name in DEFINITIONS else (name.replace("_", " "), "")
