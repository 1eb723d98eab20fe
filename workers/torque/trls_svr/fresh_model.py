"""The fresh model w_t, fitted to the last m_t rows and held near w0 (equations 12-17).

Equation 12 minimises ½‖w_t‖² + μ/2 ‖w_t − w0‖² + C/2 Σξ². With f0 = φ·w0, its dual is

    (K/(1+μ) + I/C) α + b = y − μ/(1+μ) f0,    Σα = 0.
"""

import numpy as np

from projects.columns import Floats


def fresh_estimate(
    K: Floats, y: Floats, f0: Floats, K_new: Floats, f0_new: Floats, mu: float, C: float
) -> Floats:
    """Solve equation 16 for α and b, and estimate new rows by equation 17.

    `K` is the kernel among the fresh rows, `K_new` that from the new rows to them. All may be
    stacks, for many fits at once.
    """
    kept = mu / (1 + mu)
    system = K + np.eye(y.shape[-1]) * ((1 + mu) / C)  # this finds α/(1+μ)
    solved = np.linalg.solve(system, np.stack([y - kept * f0, np.ones(y.shape)], axis=-1))
    unbiased, unit = solved[..., 0], solved[..., 1]
    b = unbiased.sum(axis=-1, keepdims=True) / unit.sum(axis=-1, keepdims=True)  # makes Σα = 0
    return kept * f0_new + np.matvec(K_new, unbiased - b * unit) + b
