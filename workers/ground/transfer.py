"""A classifier that can leave its tunnel: a few dozen coefficients in JSON, and no row.

It reads each load as a ratio to that load's own trailing level, so the size of the machine and
the units drop out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot
from workers.ground.balancing import balanced, by_run
from workers.ground.blend import Voter, inputs
from workers.ground.fitted import LinearScores, OnRatios, log_ratios
from workers.ground.lens import COMMON, LEVEL, MEDIUM, SHORT, Lens
from workers.ground.models import CATALOGUE, Rows
from workers.ml.knowledge_file import KnowledgeFile, array, number, record
from workers.ml.packing import storable

MOST_CLASSES = 30
_VIEWS = (SHORT, MEDIUM, LEVEL)  # each is taken as a ratio to the last
_RATIOS = len(_VIEWS) - 1
# Any text that the database can hold.
_NAME = {"type": "string", "pattern": r"^[^\x00\ud800-\udfff]+$"}
_BY_CLASS = array(number(-1e3, 1e3), 2, MOST_CLASSES)
_FILE = KnowledgeFile(
    "ground classifier",
    "cutterhead-ground-classifier",
    1,
    record(
        channels=array({"enum": list(COMMON)}, 1, len(COMMON), unique=True),
        classes=array(_NAME, 2, MOST_CLASSES, unique=True),
        rows=number(1, 10**9, "integer"),
        weights=array(_BY_CLASS, _RATIOS, _RATIOS * len(COMMON)),
        bias=_BY_CLASS,
    ),
)


@storable("Portable")
@dataclass(frozen=True)
class Portable:
    channels: list[str]
    classes: list[str]
    rows: int
    weights: Array  # (channels × ratios, classes), on natural logs of the ratios
    bias: Array

    def objection(self, lens: Lens, classes: list[str]) -> str | None:
        """Why it cannot serve a tunnel with these channels and classes."""
        if lacking := [name for name in self.channels if name not in lens.names]:
            return f"this log lacks {' and '.join(lacking)}"
        if len(set(self.classes) & set(classes)) < 2:
            return f"fewer than two of its classes ({', '.join(self.classes)}) are this tunnel's"
        return None

    def voter(self, lens: Lens, classes: list[str]) -> Voter:
        shared = [name for name in self.classes if name in classes]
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
        "channels": names,
        "classes": [classes[k] for k in seen],
        "rows": len(y),
        "weights": fitted.weights.round(5).tolist(),
        "bias": fitted.bias.round(5).tolist(),
    }
    return _FILE.write(document)


def check(data: bytes) -> dict[str, Any]:
    """Describes an uploaded classifier, or refuses it."""
    source = read(data)
    return {
        "format": _FILE.format,
        "channels": source.channels,
        "rows": source.rows,
        "classes": source.classes,
    }


def read(data: bytes) -> Portable:
    found = _FILE.read(data)
    channels, classes, weights, bias = (
        found[part] for part in ("channels", "classes", "weights", "bias")
    )
    widths = {len(row) for row in (*weights, bias)}
    if len(weights) != _RATIOS * len(channels) or widths != {len(classes)}:
        raise _FILE.damaged("weights")
    weights, bias = np.array(weights, float), np.array(bias, float)
    return Portable(channels, classes, int(found["rows"]), weights, bias)


def _logarithms(lens: Lens, names: list[str]) -> tuple[Ints, Array]:
    """The channels' places in the lens, and the logarithms of their knots."""
    channels = np.array([lens.names.index(name) for name in names])
    knots = lens.knots[channels]
    return channels, np.log(np.maximum(knots, 1e-3 * knots[:, -1:] + 1e-12))
