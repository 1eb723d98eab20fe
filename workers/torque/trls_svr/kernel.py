"""Scaling, the RBF kernel, and explicit features that stand in for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable


@storable("MinMax")
@dataclass(frozen=True)
class MinMax:
    """Scaling to 0-1 (equation 18), by the range of the history alone."""

    low: Floats
    span: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        span = np.ptp(values, axis=0)
        return cls(values.min(axis=0), np.where(span > 0, span, 1.0))

    def scale(self, values: Floats) -> Floats:
        scaled = np.subtract(values, self.low, dtype=float)
        scaled /= self.span  # in place, since a long history is the largest array of a run
        return scaled

    def restore(self, scaled: Floats) -> Floats:
        return scaled * self.span + self.low


def rbf(A: Floats, B: Floats, kernel_gamma: float) -> Floats:
    """exp(−kernel_gamma ‖a − b‖²) for every pair of rows. A and B may be stacks of tables."""
    K = A @ (2 * kernel_gamma * B.mT)
    K -= kernel_gamma * np.vecdot(A, A)[..., None]
    K -= kernel_gamma * np.vecdot(B, B)[..., None, :]
    return np.exp(np.minimum(K, 0, out=K), out=K)


@dataclass(frozen=True)
class Nystroem:
    """Features φ with φ(a)·φ(b) ≈ k(a, b), and equal to it where a or b is a landmark."""

    landmarks: Floats
    whitening: Floats
    kernel_gamma: float

    @classmethod
    def of(cls, X: Floats, count: int, kernel_gamma: float, seed: int) -> Self:
        landmarks = X[np.random.default_rng(seed).permutation(len(X))[:count]]
        values, vectors = np.linalg.eigh(rbf(landmarks, landmarks, kernel_gamma))
        kept = values > 1e-12 * values[-1]
        return cls(landmarks, vectors[:, kept] / np.sqrt(values[kept]), kernel_gamma)

    def transform(self, X: Floats) -> Floats:
        return rbf(X, self.landmarks, self.kernel_gamma) @ self.whitening
