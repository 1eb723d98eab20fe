"""The regressors that the default makes of a drive's inputs. Each uses its row and earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats, Mask
from workers.ml.packing import storable
from workers.torque.data.rows import MAIN_KINDS
from workers.torque.data.sampling import HARMONICS, Phase, Sampling, ripple

# The ages by which a filter's states fade. All count rows. A break in the drive also ages the
# level, and a gap in time loses the cutterhead's angle for good.
LEVEL, RIPPLE, SLOPE = range(3)
_AGE_OF_A_BREAK = 200.0
_AGE_OF_A_LOST_ANGLE = 1e4
_LONG_SINCE_A_BREAK = 1000.0
# Changes are summed over about this many rows: the ordinary ones, and the sudden ones.
ORDINARY_SPANS = (1, 2, 4, 10, 40)
_SUDDEN_SPANS = (1, 4, 30)
# Torque lags behind the main channels, so their running means over these spans are features too.
_MEAN_SPANS = np.array([[3.0], [10.0]])
# How much smaller the effect of any other channel is expected to be than that of a main one.
_OTHER_CHANGE = 0.2
_PRODUCT = 0.15
_BLOCK_ROWS = 128
# The least spread of a channel, as a share of its level. One that is held steady would otherwise be
# measured by its noise, and its next setting would lie hundreds of spreads away.
_LEAST_SPREADS = dict.fromkeys(MAIN_KINDS, 0.02) | {"rpm": 0.05}


def soft_clip(values: Floats, limit: float) -> Floats:
    """Leave small values alone, and keep wild ones within the limit."""
    # Single precision is several times as quick, and no sensor has more.
    clipped = np.tanh(np.asarray(values, np.float32) * np.float32(1 / limit))
    return np.multiply(clipped, limit, dtype=float)


def mean_step(values: Floats) -> float:
    """The mean size of a change from row to row, with a bounded say for the largest."""
    steps = np.abs(np.diff(values))
    return float(np.mean(np.minimum(steps, 20 * np.quantile(steps, 0.9) or np.inf)))


def ageing(breaks: Mask, gaps: Mask, age_of_a_break: float) -> Floats:
    """How much each of the three ages grows on each row."""
    extra = [age_of_a_break * breaks, _AGE_OF_A_LOST_ANGLE * gaps, np.zeros(len(gaps))]
    return 1 + np.column_stack(extra)


def aged_since(ageing: Floats, starts: NDArray[np.intp]) -> Floats:
    """How much each row has aged since just before the row in `starts`."""
    ages = np.cumsum(ageing, axis=0)
    return ages - (ages - ageing)[starts]


def decaying_sums(values: Floats, spans: Floats, start: Floats) -> Floats:
    """Running sums down the rows, each of which forgets over its span."""
    kept, sums = 1 - 1 / spans, np.empty((len(values), *start.shape))
    if len(values) <= _BLOCK_ROWS:
        for row, value in enumerate(values):
            sums[row] = start = start * kept + value
        return sums
    # All blocks are summed side by side, and then each is given what came before it.
    sums[:] = values if values.ndim == sums.ndim else values[:, None]
    for row in range(1, _BLOCK_ROWS):
        sums[row::_BLOCK_ROWS] += kept * sums[row - 1 : -1 : _BLOCK_ROWS]
    left = np.cumprod(np.broadcast_to(kept, sums[:_BLOCK_ROWS].shape), axis=0)
    for block in np.split(sums, range(_BLOCK_ROWS, len(sums), _BLOCK_ROWS)):
        block += left[: len(block)] * start
        start = block[-1]
    return sums


@storable("Trail")
@dataclass(frozen=True)
class FeatureState:
    """What the next row's features need to know of the rows before it."""

    inputs: Floats
    ordinary: Floats
    sudden: Floats
    means: Floats
    phase: Phase
    since_break: float = 0.0


@dataclass(frozen=True)
class Features:
    design: Floats  # (rows, columns): a constant, the ripple, then the effects of the inputs
    ageing: Floats  # (rows, 3): how much each age grew on this row
    levels: Floats  # (rows, inputs), standardised
    changes: Floats  # (rows, spans, inputs)
    turns: Floats
    turns_per_row: Floats  # turns in one step at this row's rpm
    since_break: Floats
    feature_state: FeatureState  # after the last row


@storable("Signals", sampling="clock", step_scale="stride", change_scale="swing")
@dataclass(frozen=True)
class FeatureMap:
    """The inputs' changes over several spans, the main ones' levels and products, and ripple.

    Ordinary changes are kept apart from sudden ones, since they mean different things: a small dip
    in rpm is the motors yielding to load, a large one is the operator's hand.
    """

    sampling: Sampling
    main: NDArray[np.intp]
    rpm: int | None  # its column, where the angle can be followed
    centre: Floats
    spread: Floats
    step_scale: Floats  # a large but ordinary change from one row to the next
    change_scale: Floats  # the spread of the summed changes

    @classmethod
    def of(cls, X: Floats, kinds: Sequence[str], sampling: Sampling) -> Self:
        main = np.array([kinds.index(kind) for kind in MAIN_KINDS if kind in kinds], np.intp)
        rpm = kinds.index("rpm") if "rpm" in kinds and sampling.resolves_angle else None
        centre = np.median(X, axis=0)
        # A channel that has hardly moved yet must not look wild at its first ordinary step.
        floor = 1e-4 * np.abs(centre) + 1e-9
        low, high = np.quantile(X, [0.002, 0.998], axis=0)
        X = np.clip(X, 2 * low - high, 2 * high - low)
        steps = np.abs(np.diff(X, axis=0, prepend=X[:1]))
        step_scale = np.quantile(steps, 0.9, axis=0) + 0.5 * steps.mean(axis=0) + floor
        least = [_LEAST_SPREADS.get(kind, 0) for kind in kinds] * np.abs(centre)
        scales = sampling, main, rpm, centre, np.maximum(X.std(axis=0) + floor, least), step_scale
        rough = cls(*scales, np.ones((len(ORDINARY_SPANS), X.shape[1])))
        ordinary, _, _ = rough._split(np.diff(X, axis=0, prepend=X[:1]), np.zeros(len(X), bool))
        sums = decaying_sums(
            ordinary, np.array(ORDINARY_SPANS)[:, None], rough.start(X[0]).ordinary
        )
        return cls(*scales, sums.std(axis=0) + 0.1)

    @property
    def ripple_columns(self) -> int:
        return 0 if self.rpm is None else 2 * HARMONICS

    def start(self, first: Floats) -> FeatureState:
        sudden = np.zeros((len(_SUDDEN_SPANS), len(self.main)))
        means = np.tile(self._levels(first)[self.main], (len(_MEAN_SPANS), 1))
        return FeatureState(first, np.zeros(self.change_scale.shape), sudden, means, Phase())

    def periodic_design(self, turns: Floats) -> Floats:
        """The columns of the design that need no input but the angle."""
        ones = np.ones((len(turns), 1))
        return ones if self.rpm is None else np.hstack([ones, ripple(turns)])

    def change_weights(self, weights: Floats) -> Floats:
        """Of weights on the design, those of the ordinary changes, shaped (spans, inputs)."""
        first = 1 + self.ripple_columns + len(self.main)
        return weights[first : first + self.change_scale.size].reshape(self.change_scale.shape)

    def transform(self, X: Floats, time: Floats, feature_state: FeatureState) -> Features:
        rows, with_previous = len(X), np.vstack([feature_state.inputs, X])
        rpm = None if self.rpm is None else X[:, self.rpm]
        gaps, turns, phase = self.sampling.angles(time, rpm, feature_state.phase)
        ordinary, sudden, jumps = self._split(np.diff(with_previous, axis=0), gaps)
        ordinary = decaying_sums(
            ordinary, np.array(ORDINARY_SPANS)[:, None], feature_state.ordinary
        )
        sudden = decaying_sums(sudden, np.array(_SUDDEN_SPANS)[:, None], feature_state.sudden)
        turns_per_row = (
            np.zeros(rows)
            if rpm is None
            else rpm * (self.sampling.step * self.sampling.rpm_factor / 60)
        )
        breaks, count = gaps | jumps, np.arange(rows, dtype=float)
        since_break = count - np.maximum.accumulate(
            np.where(breaks, count, -1 - feature_state.since_break)
        )
        since_break = np.minimum(since_break, _LONG_SINCE_A_BREAK)
        levels = self._levels(X)
        means = decaying_sums(
            levels[:, None, self.main] / _MEAN_SPANS, _MEAN_SPANS, feature_state.means
        )
        changes = soft_clip(ordinary / self.change_scale, 4)
        effects = self._effects(levels, changes, sudden)
        design = np.hstack([self.periodic_design(turns), *effects, means.reshape(rows, -1)])
        feature_state = FeatureState(
            X[-1], ordinary[-1], sudden[-1], means[-1], phase, since_break[-1]
        )
        return Features(
            design,
            ageing(breaks, gaps, _AGE_OF_A_BREAK),
            levels,
            changes,
            turns,
            turns_per_row,
            since_break,
            feature_state,
        )

    def _levels(self, X: Floats) -> Floats:
        return soft_clip((X - self.centre) / self.spread, 6)

    def _split(self, steps: Floats, gaps: Mask) -> tuple[Floats, Floats, Mask]:
        """Each step's ordinary part, the rest for main channels, and where two of those jump."""
        steps = steps / self.step_scale
        ordinary = soft_clip(steps, 4) / (1 + np.square(np.square(steps / 7.5))) * ~gaps[:, None]
        sudden = (steps - ordinary) * (self.step_scale / (self.spread + self.step_scale))
        jumps = np.count_nonzero(np.abs(steps[:, self.main]) > 6, axis=1) >= 2
        return ordinary, soft_clip(sudden[:, self.main], 12), jumps

    def _effects(self, levels: Floats, changes: Floats, sudden: Floats) -> list[Floats]:
        rows, main = len(levels), self.main
        is_main = np.zeros(levels.shape[1], bool)
        is_main[main] = True
        partners = np.hstack([levels[:, main], changes[:, 0, main], changes[:, 3, main]])
        products = levels[:, main, None] * partners[:, None, :]
        return [
            levels[:, main],
            (changes * np.where(is_main, 1, _OTHER_CHANGE)).reshape(rows, -1),
            soft_clip(sudden, 4).reshape(rows, -1),
            _PRODUCT * soft_clip(products, 5).reshape(rows, -1),
        ]
