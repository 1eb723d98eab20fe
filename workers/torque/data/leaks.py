"""How closely columns follow torque, beyond what the main channels explain.

A motor's current, or a mean, peak or percentage of torque, gives the answer away under any name.
"""

import numpy as np

from projects.columns import Floats

# Averaging brings out a noisy or coarse copy of torque, and a summary of a whole stroke or ring.
_BLOCK_ROWS = (1, 8, 64, 512)
_FEWEST_BLOCKS = 12  # beyond one for each main channel
# Over longer spans the ground moves honest channels together with torque.
_ALLOWANCE_PER_DOUBLING = 0.02
_CHANCE_DEVIATIONS = 3.5


def enough_rows(rows: int, main_channels: int) -> bool:
    return rows >= main_channels + _FEWEST_BLOCKS


def torque_correlation(main: list[Floats], torque: Floats, others: list[Floats]) -> Floats:
    """For each of the others, the closest correlation with torque that is not owed to chance.

    It is of logarithms, so that torque times rpm or over penetration is found as surely as torque
    itself. With too few rows to judge, it is -1.
    """
    logs = np.column_stack([_logarithm(values) for values in [*main, torque, *others]])
    fisher_z = np.full(len(others), -np.inf)
    for size in _BLOCK_ROWS:
        if enough_rows(count := len(logs) // size, len(main)):
            means = logs[-count * size :].reshape(count, size, -1).mean(axis=1)
            found = _partial_correlation(np.diff(means, axis=0), len(main))
            chance = _CHANCE_DEVIATIONS / np.sqrt(count - len(main) - 3)
            allowance = chance + _ALLOWANCE_PER_DOUBLING * np.log2(size)
            fisher_z = np.maximum(fisher_z, np.arctanh(np.minimum(found, 0.9999)) - allowance)
    return np.tanh(fisher_z)


def _partial_correlation(steps: Floats, main: int) -> Floats:
    """Of torque's steps with each later column's, given those of the first `main` columns.

    A column's steps before and after count too, since a reading may be smoothed or logged late.
    """
    limit = np.quantile(np.abs(steps), 0.95, axis=0)
    # A column that seldom moves would be clipped to nothing.
    steps = np.clip(steps, *np.outer([-1, 1], np.where(limit > 0, limit, np.inf)))
    given, rest = np.column_stack([np.ones(len(steps)), steps[:, :main]]), steps[:, main:]
    rest = rest - given @ np.linalg.lstsq(given, rest)[0]
    rest = (rest / (np.linalg.norm(rest, axis=0) + 1e-6)).T
    around = np.stack([np.roll(rest[1:], shift, axis=1) for shift in (-1, 0, 1)], axis=1)
    matches = around @ rest[0]
    weights = np.matvec(np.linalg.inv(around @ around.mT + 1e-6 * np.eye(3)), matches)
    return np.sqrt(np.vecdot(weights, matches))


def _logarithm(values: Floats) -> Floats:
    """Nearly the logarithm for a positive channel, and defined for any other."""
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    return np.arcsinh(values / (0.1 * np.quantile(np.abs(values), 0.75) + 1e-12))
