"""Fitted classifiers as plain arrays. Each maps rows of features to class probabilities.

Whatever library fitted a model, this is the form that is scored, stored and served, so a request
imports none of those libraries and no upgrade of one can strand a stored model.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from workers.ground.arrays import Array, softmax
from workers.ml.network_weights import Weights
from workers.ml.packing import storable
from workers.ml.trees import Forest

_CELLS_AT_ONCE = 100_000  # keeps the working arrays in the processor's cache


class Fitted(Protocol):
    def __call__(self, x: Array) -> Array: ...


def _in_chunks(x: Array, width: int) -> list[Array]:
    return np.array_split(x, 1 + len(x) * width // _CELLS_AT_ONCE)


@storable("LinearScores")
@dataclass(frozen=True)
class LinearScores:
    weights: Array  # (features, classes)
    bias: Array

    def __call__(self, x: Array) -> Array:
        return softmax(x @ self.weights + self.bias)


@storable("SupportVectors")
@dataclass(frozen=True)
class SupportVectors:
    """An RBF machine for each pair of classes. A class scores by its margins over the others."""

    vectors: Array
    gamma: float
    duals: Array  # (vectors, pairs)
    intercepts: Array
    sides: Array  # (pairs, classes): +1 for the class of a positive margin, -1 for the other

    def margins(self, x: Array) -> Array:
        squares = (x**2).sum(1)[:, None] - 2 * x @ self.vectors.T + (self.vectors**2).sum(1)
        return np.exp(-self.gamma * squares) @ self.duals + self.intercepts

    def __call__(self, x: Array) -> Array:
        margins = np.vstack([self.margins(part) for part in _in_chunks(x, len(self.vectors))])
        against = np.logaddexp(0, -2 * margins[:, :, None] * self.sides) * np.abs(self.sides)
        return softmax(-against.sum(axis=1))


@storable("TreeTable", features="feature", thresholds="threshold", values="value")
@dataclass(frozen=True)
class TreeTable(Forest):
    logits: bool  # False where the leaves hold votes

    def __call__(self, x: Array) -> Array:
        parts = [self.predict(part) for part in _in_chunks(x, len(self.roots))]
        total = np.vstack(parts).astype(float)
        return softmax(total) if self.logits else total / total.sum(axis=1, keepdims=True)


@storable("WindowNetwork")
@dataclass(frozen=True)
class WindowNetwork:
    weights: Weights
    window: int

    def __call__(self, x: Array) -> Array:
        return softmax(self.weights(as_windows(x, self.window)))


def as_windows(x: Array, window: int) -> Array:
    """From flat rows, channel by channel, to (rows, time, channels)."""
    return x.reshape(len(x), x.shape[1] // window, window).swapaxes(1, 2)
