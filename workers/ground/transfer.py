"""A classifier that can leave its tunnel: a few dozen coefficients in JSON, and no row.

It reads each load as a ratio to that load's own trailing level, so the size of the machine and
the units drop out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot
from workers.ground.classifiers.balancing import balanced, by_run
from workers.ground.classifiers.blend import Member, inputs
from workers.ground.classifiers.catalogue import CATALOGUE, Rows
from workers.ground.classifiers.fitted import LinearScores
from workers.ground.features.feature_map import COMMON, LEVEL, MEDIUM, SHORT, FeatureMap
from workers.ml.knowledge_file import KnowledgeFile, array, number, record
from workers.ml.messages import Message, message
from workers.ml.packing import storable

MOST_CLASSES = 30
_FEATURES = (SHORT, MEDIUM, LEVEL)  # each is taken as a ratio to the last
_RATIOS = len(_FEATURES) - 1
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
class PortableClassifier:
    channels: list[str]
    classes: list[str]
    rows: int
    weights: Array  # (channels × ratios, classes), on natural logs of the ratios
    bias: Array

    def incompatibility(self, feature_map: FeatureMap, classes: list[str]) -> Message | None:
        """Why it cannot serve a tunnel with these channels and classes."""
        if lacking := [name for name in self.channels if name not in feature_map.names]:
            return message("lacks_channels", channels=lacking)
        if len(set(self.classes) & set(classes)) < 2:
            return message("other_classes", classes=self.classes)
        return None

    def member(self, feature_map: FeatureMap, classes: list[str]) -> Member:
        shared = [name for name in self.classes if name in classes]
        channels, to_ratios = _to_ratios(feature_map, self.channels)
        theirs = [self.classes.index(name) for name in shared]
        fitted = LinearScores(to_ratios @ self.weights[:, theirs], self.bias[theirs])
        class_map = one_hot(np.array([classes.index(name) for name in shared]), len(classes))
        return Member(fitted, channels, list(_FEATURES), class_map)


def export(
    feature_map: FeatureMap, features: Array, labels: Ints, classes: list[str]
) -> bytes | None:
    """From labelled samples. None if the log has neither thrust nor torque."""
    names = [name for name in COMMON if name in feature_map.names]
    if not {"thrust", "torque"} & set(names):
        return None
    channels, to_ratios = _to_ratios(feature_map, names)
    seen, y = np.unique(labels, return_inverse=True)
    x = inputs(features, channels, list(_FEATURES)) @ to_ratios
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


def read(data: bytes) -> PortableClassifier:
    found = _FILE.read(data)
    channels, classes, weights, bias = (
        found[part] for part in ("channels", "classes", "weights", "bias")
    )
    widths = {len(row) for row in (*weights, bias)}
    if len(weights) != _RATIOS * len(channels) or widths != {len(classes)}:
        raise _FILE.damaged("weights")
    weights, bias = np.array(weights, float), np.array(bias, float)
    return PortableClassifier(channels, classes, int(found["rows"]), weights, bias)


def _to_ratios(feature_map: FeatureMap, names: list[str]) -> tuple[Ints, Array]:
    """The channels' places in the feature map, and the matrix from their features to log ratios."""
    channels = np.array([feature_map.names.index(name) for name in names])
    less_the_last = np.vstack([np.eye(_RATIOS), -np.ones(_RATIOS)])
    return channels, np.kron(np.diag(feature_map.spreads[channels]), less_the_last)
