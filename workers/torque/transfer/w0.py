"""A tunnel's portable w0, and the file in which it travels.

The file has a few dozen weights and nothing else of its source.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from workers.ml.knowledge_file import KnowledgeFile, array, number, record
from workers.torque.ensemble.power_law import CHANNELS, SHAPE

KIND = "cutterhead-torque-w0"
FORMAT = 1
MOST_VIEWS = 4
LARGEST_WEIGHT = 20.0
LONGEST_STEP, LARGEST_DIAMETER = 1e9, 100.0
_WEIGHTS = array(number(-LARGEST_WEIGHT, LARGEST_WEIGHT), SHAPE[1], SHAPE[1])
_VIEW = record(block_rows=number(1, 10**6, "integer"), weights=array(_WEIGHTS, SHAPE[0], SHAPE[0]))
_FILE = KnowledgeFile(
    "torque w0",
    KIND,
    FORMAT,
    record(
        channels=array({"enum": list(CHANNELS)}, 1, len(CHANNELS), unique=True),
        rows=number(1, 10**12, "integer"),
        step_seconds=number(1e-6, LONGEST_STEP, ["number", "null"]),
        diameter=number(1e-6, LARGEST_DIAMETER, ["number", "null"]),
        views=array(_VIEW, 1, MOST_VIEWS),
    ),
)


@dataclass(frozen=True)
class View:
    """The law of the source's rows, averaged in blocks to look like a slower log."""

    block_rows: int
    weights: Floats


@dataclass(frozen=True)
class W0:
    channels: list[str]
    rows: int
    step_seconds: float | None
    diameter: float | None
    views: list[View]

    def describe(self) -> dict[str, Any]:
        return {"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "views"}

    def to_bytes(self) -> bytes:
        views = [
            {"block_rows": view.block_rows, "weights": view.weights.round(3).tolist()}
            for view in self.views
        ]
        return _FILE.write(self.describe() | {"views": views})

    @classmethod
    def read(cls, data: bytes) -> Self:
        found = _FILE.read(data)
        channels = [name for name in CHANNELS if name in found["channels"]]
        views = [View(int(v["block_rows"]), np.array(v["weights"], float)) for v in found["views"]]
        if any(view.weights[:, ~np.isin(CHANNELS, channels)].any() for view in views):
            raise _FILE.damaged("weights")
        return cls(channels, int(found["rows"]), found["step_seconds"], found["diameter"], views)


def stated(value: float, most: float) -> float | None:
    """A figure as a file may state it, or None if it is unknown or absurd."""
    return float(f"{value:.4g}") if math.isfinite(value) and 1e-6 <= value <= most else None
