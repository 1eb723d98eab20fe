"""The paper's four scores, equations 19-22, and the worst error."""

import numpy as np

from projects.columns import Floats
from workers.torque.report import Score


def mae(measured: Floats, predicted: Floats) -> float:
    return float(np.mean(np.abs(measured - predicted)))


def coverage(measured: Floats, low: Floats, high: Floats) -> float:
    return float(np.mean((low <= measured) & (measured <= high)))


def score(method: str, measured: Floats, predicted: Floats) -> Score:
    """R² is 1 − SSE/SST, as in the paper's tables: its equation 19 could not go negative."""
    errors = measured - predicted
    mse = float(np.mean(errors**2))
    return Score(
        method=method,
        r2=1 - mse / float(np.var(measured)) if np.ptp(measured) > 0 else None,
        mae=mae(measured, predicted),
        rmse=mse**0.5,
        mape=float(100 * np.mean(np.abs(errors / measured))),
        worst=float(np.abs(errors).max()),
    )
