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

    `K` is the kernel among the fresh rows, `K_new` that from the new rows to them.
    """
    kept = mu / (1 + mu)
    ones = np.ones(len(y))
    system = K / (1 + mu) + np.diag(ones / C)
    unbiased, unit = np.linalg.solve(system, np.column_stack([y - kept * f0, ones])).T
    b = unbiased.sum() / unit.sum()  # makes Σα = 0
    return kept * f0_new + K_new @ (unbiased - b * unit) / (1 + mu) + b
