"""How closely columns follow torque, beyond what the main channels explain.

A motor's current, or a mean, peak or percentage of torque, gives the answer away under any name.
So do columns that make torque between them, such as the slope and intercept of a line through it.
"""

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats

# Averaging brings out a noisy or coarse copy of torque, and a summary of a whole stroke or ring.
_BLOCK_ROWS = (1, 8, 64, 512)
_FEWEST_BLOCKS = 12  # beyond one for each main channel
# Over longer spans the ground moves honest channels together with torque.
_ALLOWANCE_PER_DOUBLING = 0.02
_CHANCE_DEVIATIONS = 3.5
# For columns together, by rows in a block: how far the bar is raised, in Fisher's z.
_JOINT_ALLOWANCES = {1: 0.0, 8: 0.6}
# Once a leak is proven, what remains of it must be this far under the bar.
_JOINT_MARGIN = 0.4


def enough_rows(rows: int, main_channels: int) -> bool:
    return rows >= main_channels + _FEWEST_BLOCKS


def torque_correlation(main: list[Floats], torque: Floats, others: list[Floats]) -> Floats:
    """For each of the others, the closest correlation with torque that is not owed to chance.

    It is of logarithms, so that torque times rpm or over penetration is found as surely as torque
    itself. With too few rows to judge, it is -1.
    """
    logs = np.array([_logarithm(values) for values in [*main, torque, *others]]).T
    fisher_z = np.full(len(others), -np.inf)
    for size in _BLOCK_ROWS:
        if enough_rows(count := len(logs) // size, len(main)):
            found = _partial_correlation(_block_steps(logs, size), len(main))
            chance = _CHANCE_DEVIATIONS / np.sqrt(count - len(main) - 3)
            allowance = chance + _ALLOWANCE_PER_DOUBLING * np.log2(size)
            fisher_z = np.maximum(fisher_z, np.arctanh(np.minimum(found, 0.9999)) - allowance)
    return np.tanh(fisher_z)


def joint_leak(known: list[Floats], torque: Floats, others: list[Floats], bar: float) -> list[int]:
    """Those of the others that together correlate with torque beyond the bar, given the known.

    The readings find sums and differences, and their logarithms products and ratios.
    """
    columns = [*known, torque, *others]
    trials = [
        (_residual_scatter(steps, len(known)), len(steps) - len(known), allowance)
        for form in (_filled, _logarithm)
        for table in [np.array([form(values) for values in columns]).T]
        for size, allowance in _JOINT_ALLOWANCES.items()
        if enough_rows(len(steps := _block_steps(table, size)), len(known))
    ]
    kept, limit = np.arange(len(others)), np.arctanh(bar)
    while trials and len(kept):
        fits = [_joint_fit(scatter, kept, rows, allowed) for scatter, rows, allowed in trials]
        fisher_z, shares = max(fits, key=lambda fit: fit[0])
        if fisher_z <= limit:
            break
        kept, limit = kept[shares < shares.max() / 2], np.arctanh(bar) - _JOINT_MARGIN
    return np.setdiff1d(np.arange(len(others)), kept).tolist()


def _block_steps(table: Floats, size: int) -> Floats:
    if size == 1:
        return np.diff(table, axis=0)
    count = len(table) // size
    blocks = table[len(table) - count * size :].reshape(count, size, table.shape[1])
    return np.diff(blocks.mean(axis=1), axis=0)


def _residual_scatter(steps: Floats, known: int) -> Floats:
    """The correlations among torque's steps and the later columns', given the first `known`."""
    steps = steps / (np.mean(np.abs(steps), axis=0) + 1e-12)
    # A wild row is shrunk as a whole, which keeps every linear relation among its columns.
    wildest = np.abs(steps).max(axis=1, keepdims=True)
    rest = _unexplained(steps / np.maximum(wildest / np.quantile(wildest + 1e-12, 0.75), 1), known)
    return rest @ rest.T


def _joint_fit(
    scatter: Floats, kept: NDArray[np.intp], rows: int, allowance: float
) -> tuple[float, Floats]:
    """Fisher's z of torque's correlation with these columns, less chance, and each one's share.

    With too few rows to fit them all at once, it is that of the closest pair.
    """
    groups = np.arange(len(kept))[None]
    if len(kept) > 2 and rows < 3 * len(kept):
        groups = np.column_stack(np.triu_indices(len(kept), 1))
    places, count = kept[groups] + 1, groups.shape[1]
    inverses = np.linalg.inv(scatter[places[:, :, None], places[:, None]] + 1e-9 * np.eye(count))
    weights = np.matvec(inverses, scatter[0, places])
    explained = np.vecdot(weights, scatter[0, places])
    best, shares = explained.argmax(), np.zeros(len(kept))
    shares[groups[best]] = weights[best] ** 2 / inverses[best].diagonal()
    adjusted = np.clip(1 - (1 - explained[best]) * rows / (rows - count), 0, 0.9999)
    chance = _CHANCE_DEVIATIONS / np.sqrt(rows - count - 3)
    return float(np.arctanh(np.sqrt(adjusted)) - chance - allowance), shares


def _unexplained(steps: Floats, known: int) -> Floats:
    """What the first `known` columns leave of each later one, as a row of length 1."""
    given, rest = np.column_stack([np.ones(len(steps)), steps[:, :known]]), steps[:, known:]
    left = rest.T - (np.linalg.pinv(given, 1e-12) @ rest).T @ given.T
    return left / (np.sqrt(np.vecdot(left, left))[:, None] + 1e-6)


def _partial_correlation(steps: Floats, main: int) -> Floats:
    """Of torque's steps with each later column's, given those of the first `main` columns.

    A column's steps before and after count too, since a reading may be smoothed or logged late.
    """
    limit = np.quantile(np.abs(steps), 0.95, axis=0)
    # A column that seldom moves would be clipped to nothing.
    steps = np.clip(steps, *np.outer([-1, 1], np.where(limit > 0, limit, np.inf)))
    rest = _unexplained(steps, main)
    torque, others = rest[0], rest[1:]
    matches = others @ np.column_stack([np.roll(torque, shift) for shift in (1, 0, -1)])
    by_lag = [np.vecdot(others, np.roll(others, lag, axis=1)) for lag in range(3)]
    among = np.column_stack(by_lag)[:, np.abs(np.subtract.outer(range(3), range(3)))]
    weights = np.matvec(np.linalg.inv(among + 1e-6 * np.eye(3)), matches)
    return np.sqrt(np.vecdot(weights, matches))


def _filled(values: Floats) -> Floats:
    missing = np.isnan(values)
    return np.where(missing, np.nanmedian(values), values) if missing.any() else values


def _logarithm(values: Floats) -> Floats:
    """Nearly the logarithm for a positive channel, and defined for any other."""
    values = _filled(values)
    return np.arcsinh(values / (0.1 * np.quantile(np.abs(values), 0.75) + 1e-12))
