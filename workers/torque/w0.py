"""A tunnel's portable w0, and the file in which it travels.

The file is JSON with a few dozen weights and nothing else of its source. It may come from anyone,
so reading it checks every part.
"""

import json
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal
from workers.torque.law import CHANNELS, SHAPE

KIND = "cutterhead-torque-w0"
FORMAT = 1
MOST_BYTES = 16_384
MOST_VIEWS = 4
LARGEST_WEIGHT = 20.0
LONGEST_STEP, LARGEST_DIAMETER = 1e9, 100.0
_FIELDS = {"kind", "format", "channels", "rows", "step_seconds", "diameter", "views"}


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
        return json.dumps({"kind": KIND, **self.describe(), "views": views}).encode()

    @classmethod
    def read(cls, data: bytes) -> Self:
        try:
            found = json.loads(data.decode()) if len(data) <= MOST_BYTES else None
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict) or found.get("kind") != KIND:
            raise Refusal("This is not a torque w0. Choose a file that Cutterhead exported.")
        if not _whole(found.get("format"), FORMAT, FORMAT):
            raise Refusal(
                f"This w0 is not of format {FORMAT}. Export it from the same version of Cutterhead."
            )
        _require(found.keys() == _FIELDS, "list of parts")
        channels, views = found["channels"], found["views"]
        _require(bool(channels) and _ordered_subset(channels), "list of channels")
        _require(_whole(found["rows"], 1, 10**12), "count of rows")
        step, diameter = found["step_seconds"], found["diameter"]
        _require(step is None or _within(step, 1e-6, LONGEST_STEP), "time step")
        _require(diameter is None or _within(diameter, 1e-6, LARGEST_DIAMETER), "diameter")
        _require(isinstance(views, list) and 1 <= len(views) <= MOST_VIEWS, "list of views")
        views = [_view(view, channels) for view in views]
        return cls(channels, found["rows"], step, diameter, views)


def stated(value: float, most: float) -> float | None:
    """A figure as a file may state it, or None if it is unknown or absurd."""
    return float(f"{value:.4g}") if math.isfinite(value) and 1e-6 <= value <= most else None


def _view(found: Any, channels: list[str]) -> View:
    _require(isinstance(found, dict) and found.keys() == {"block_rows", "weights"}, "list of views")
    _require(_whole(found["block_rows"], 1, 10**6), "list of views")
    rows = found["weights"]
    shaped = _list_of(rows, SHAPE[0]) and all(_list_of(row, SHAPE[1]) for row in rows)
    bounded = shaped and all(_within(w, -LARGEST_WEIGHT, LARGEST_WEIGHT) for r in rows for w in r)
    _require(bounded, "table of weights")
    weights = np.array(rows, float)
    _require(not weights[:, ~np.isin(CHANNELS, channels)].any(), "table of weights")
    return View(found["block_rows"], weights)


def _require(sound: bool, part: str) -> None:
    if not sound:
        raise Refusal(f"This w0 is damaged: its {part} is not valid. Export it again.")


def _ordered_subset(channels: Any) -> bool:
    return isinstance(channels, list) and channels == [c for c in CHANNELS if c in channels]


def _list_of(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length


def _within(value: Any, least: float, most: float) -> bool:
    return type(value) in (int, float) and least <= value <= most


def _whole(value: Any, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most
