"""A classifier that can leave its tunnel: a few dozen coefficients in JSON, and no row.

It reads each load as a ratio to that load's own trailing level, so the size of the machine and
the units drop out.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from projects.errors import Refusal
from workers.ground.arrays import Array, Ints, one_hot
from workers.ground.balancing import balanced, by_run
from workers.ground.blend import Voter, inputs
from workers.ground.fitted import LinearScores, OnRatios, log_ratios
from workers.ground.lens import COMMON, LEVEL, MEDIUM, SHORT, Lens
from workers.ground.models import CATALOGUE, Rows
from workers.packing import storable

KIND, FORMAT = "cutterhead-ground-classifier", 1
MOST_BYTES = 100_000
_VIEWS = (SHORT, MEDIUM, LEVEL)  # each is taken as a ratio to the last
_KEYS = {"kind", "format", "channels", "classes", "rows", "weights", "bias"}
_MOST_CLASSES, _LONGEST_NAME, _LARGEST = 30, 200, 1e3


@storable
@dataclass(frozen=True)
class Portable:
    channels: list[str]
    classes: list[str]
    rows: int
    weights: Array  # (channels × ratios, classes), on natural logs of the ratios
    bias: Array

    def reads(self, lens: Lens) -> bool:
        return set(self.channels) <= set(lens.names)

    def voter(self, lens: Lens, classes: list[str]) -> Voter | None:
        """None if this tunnel lacks one of its channels, or shares fewer than two classes."""
        shared = [name for name in self.classes if name in classes]
        if len(shared) < 2 or not self.reads(lens):
            return None
        channels, logarithms = _logarithms(lens, self.channels)
        theirs = [self.classes.index(name) for name in shared]
        fitted = OnRatios(logarithms, LinearScores(self.weights[:, theirs], self.bias[theirs]))
        votes = one_hot(np.array([classes.index(name) for name in shared]), len(classes))
        return Voter(fitted, channels, list(_VIEWS), votes)


def export(lens: Lens, views: Array, labels: Ints, classes: list[str]) -> bytes | None:
    """From labelled samples. None if the log has neither thrust nor torque."""
    names = [name for name in COMMON if name in lens.names]
    if not {"thrust", "torque"} & set(names):
        return None
    channels, logarithms = _logarithms(lens, names)
    seen, y = np.unique(labels, return_inverse=True)
    x = log_ratios(inputs(views, channels, list(_VIEWS)), logarithms)
    rows = Rows(*balanced(x, y, by_run(y), "weights", len(y), 0), len(seen), 0, lambda: None)
    fitted: Any = CATALOGUE["logistic"].fit(rows, C=min(1.0, 500 / len(y)))
    document = {
        "kind": KIND,
        "format": FORMAT,
        "channels": names,
        "classes": [classes[k] for k in seen],
        "rows": len(y),
        "weights": fitted.weights.round(5).tolist(),
        "bias": fitted.bias.round(5).tolist(),
    }
    return json.dumps(document).encode()


def check(data: bytes) -> dict[str, Any]:
    """Describes an uploaded classifier, or refuses it."""
    source = read(data)
    return {
        "format": FORMAT,
        "channels": source.channels,
        "rows": source.rows,
        "classes": source.classes,
    }


def read(data: bytes) -> Portable:
    try:
        document = json.loads(bytes(data)) if len(data) <= MOST_BYTES else None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise Refusal("This is not a ground classifier exported from Cutterhead.")
    if type(document.get("format")) is not int or document["format"] != FORMAT:
        raise Refusal(f"This classifier is not of format {FORMAT}. Export it again.")
    if not _is_sound(document):
        raise Refusal("This ground classifier is damaged. Export it again.")
    weights, bias = (np.array(document[key], float) for key in ("weights", "bias"))
    return Portable(document["channels"], document["classes"], document["rows"], weights, bias)


def _is_sound(document: dict[str, Any]) -> bool:
    if set(document) != _KEYS:
        return False
    channels, classes, rows = document["channels"], document["classes"], document["rows"]
    return (
        _are_names(channels, 1, len(COMMON))
        and set(channels) <= set(COMMON)
        and _are_names(classes, 2, _MOST_CLASSES)
        and type(rows) is int
        and 0 < rows < 10**9
        and _are_numbers(document["weights"], len(channels) * (len(_VIEWS) - 1), len(classes))
        and _are_numbers(document["bias"], len(classes))
    )


def _are_names(value: Any, fewest: int, most: int) -> bool:
    return (
        isinstance(value, list)
        and fewest <= len(value) <= most
        and all(isinstance(n, str) and 0 < len(n) <= _LONGEST_NAME for n in value)
        and all(name.isprintable() for name in value)
        and len(set(value)) == len(value)
    )


def _are_numbers(value: Any, *shape: int) -> bool:
    if not shape:
        return type(value) in (int, float) and abs(value) <= _LARGEST
    return (
        isinstance(value, list)
        and len(value) == shape[0]
        and all(_are_numbers(part, *shape[1:]) for part in value)
    )


def _logarithms(lens: Lens, names: list[str]) -> tuple[Ints, Array]:
    """The channels' places in the lens, and the logarithms of their knots."""
    channels = np.array([lens.names.index(name) for name in names])
    knots = lens.knots[channels]
    return channels, np.log(np.maximum(knots, 1e-3 * knots[:, -1:] + 1e-12))
