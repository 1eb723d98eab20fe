"""The knowledge w0 that all working modes share (equations 6-11), solved in the primal.

With w_s = w0 + v_s for each of S modes, equation 7 minimises

    ½‖w0‖² + λ/(2S) Σ‖v_s‖² + γ/2 Σ(y − φ·w_s − b_s)² + η/2 Σ(y − φ·w0 − b0)².

Let G, h be ΦᵀΦ, Φᵀy centred over all rows, and G_s, h_s the same centred within mode s.
Eliminating the biases and each v_s, with W_s = (λ/S)(γG_s + (λ/S)I)⁻¹, leaves

    (I + ηG + γΣW_sG_s) w0 = ηh + γΣW_s h_s.

This needs only sums over rows, so time is linear in rows and memory is flat.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from projects.columns import Floats

CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Moments:
    """Sums over rows of z = (φ, y) and of zzᵀ."""

    rows: int
    total: Floats
    products: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats, features: Callable[[Floats], Floats]) -> Moments:
        def chunk(start: int) -> Moments:
            rows = slice(start, start + CHUNK_ROWS)
            phi, torque = features(X[rows]), y[rows]
            total, cross = np.array([np.ones(len(phi)), torque]) @ phi
            products = np.block([[phi.T @ phi, cross[:, None]], [cross, torque @ torque]])
            return cls(len(phi), np.append(total, torque.sum()), products)

        return reduce(add, map(chunk, range(0, len(y), CHUNK_ROWS)))

    def __add__(self, other: Moments) -> Moments:
        return Moments(
            self.rows + other.rows, self.total + other.total, self.products + other.products
        )

    def centred(self) -> tuple[Floats, Floats]:
        """G and h."""
        scatter = self.products - np.outer(self.total, self.total) / self.rows
        return scatter[:-1, :-1], scatter[:-1, -1]


def common_knowledge(modes: Sequence[Moments], gamma: float, eta: float, lam: float) -> Floats:
    """w0, from the moments of each mode."""
    G, h = reduce(add, modes).centred()
    identity = np.eye(len(h))
    left, right = identity + eta * G, eta * h
    pull = lam / len(modes)
    for mode in modes:
        G_s, h_s = mode.centred()
        W_s = pull * np.linalg.inv(gamma * G_s + pull * identity)
        left += pull * (identity - W_s)  # equals γW_sG_s, without the product
        right += gamma * W_s @ h_s
    return np.asarray(np.linalg.solve(left, right), float)
