"""When each row was really sampled, and how far the cutterhead had turned by then.

Torque ripples as the cutterhead turns, at up to a dozen times its speed, so the angle has to be
right to a few degrees. Logs spoil it in two ways: stamps are cut to whole seconds while the
logger polls at, say, 1.014 s, and the logged rpm is off by a fraction of a per cent.
"""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from projects.columns import Floats, Mask
from workers.ml.packing import storable

HARMONICS = 12
# In slower logs the cutterhead turns too often between rows for its angle to be followed.
LONGEST_STEP_WITH_ANGLE = 60.0
_WINDOW_ROWS = 150
_TUNING_HARMONICS = 8


@storable("Phase")
@dataclass(frozen=True)
class Phase:
    """Where the last row left the clock and the cutterhead."""

    moment: float = math.nan
    turns: float = 0.0
    rpm: float = 0.0


@storable("Clock", rpm_factor="gearing")
@dataclass(frozen=True)
class Sampling:
    step: float = math.nan  # seconds between rows; NaN for a log without time
    resolution: float = 0.0  # seconds that a stamp may have lost by being cut
    rpm_factor: float = 1.0  # true turns per logged turn

    @classmethod
    def of(cls, time: Floats) -> Self:
        """The sampling as the stamps alone tell it."""
        steps = np.diff(time[~np.isnan(time)])
        if not np.any(steps > 0):
            return cls()
        forward = steps[steps > 0]
        usual = float(np.median(forward))
        if np.mean(steps == 0) > 0.2:  # several rows to a stamp
            return cls(usual * len(forward) / np.count_nonzero(steps >= 0), usual)
        return cls(usual, float(np.all(forward == forward.round())))

    @property
    def resolves_angle(self) -> bool:
        return self.step <= LONGEST_STEP_WITH_ANGLE

    def elapsed(self, stamps: Floats, moment: float) -> tuple[Floats, float]:
        """Seconds from each row's predecessor, and the moment of the last row.

        `moment` is that of the row before, or NaN. Rows are taken to lie whole steps apart,
        as far as their stamps allow. A row with no stamp, or an earlier one, is the next step.
        """
        step, resolution, seconds = self.step, self.resolution, []
        if math.isnan(step):
            return np.full(len(stamps), math.nan), moment
        slack = 0.15 * resolution
        for stamp in stamps.tolist():
            now = moment + step
            if math.isnan(now):
                now = stamp + resolution / 2
            elif now < stamp:
                if now < stamp - slack:
                    now += step * math.ceil((stamp - slack - now) / step)
                now = stamp if now < stamp else now
            if now > stamp + resolution:
                now = stamp + resolution
            seconds.append(now - moment if now >= moment else step)
            moment = now
        return np.array(seconds), moment

    def angles(self, time: Floats, rpm: Floats | None, phase: Phase) -> tuple[Mask, Floats, Phase]:
        """Which rows come after a stop or a hole in the log, and each row's angle in turns."""
        seconds, moment = self.elapsed(time, phase.moment)
        gaps = seconds > max(6 * self.step, 10)
        if rpm is None:
            return gaps, np.zeros(len(time)), Phase(moment)
        turns = (phase.turns + np.cumsum(self.turns(seconds, np.append(phase.rpm, rpm)))) % 1
        return gaps, turns, Phase(moment, turns[-1], rpm[-1])

    def turns(self, seconds: Floats, rpm: Floats) -> Floats:
        """Turns made before each row. `rpm` starts with that of the row before the first."""
        return np.minimum(seconds, 1e3) * (rpm[:-1] + rpm[1:]) * (self.rpm_factor / 120)

    def tuned(self, time: Floats, rpm: Floats, torque: Floats) -> Self:
        """With the step and rpm factor under which the ripple in this history is sharpest."""
        if not self.resolves_angle or len(time) < _WINDOW_ROWS:
            return self
        count = min(24, len(time) // _WINDOW_ROWS)
        starts = np.linspace(0, len(time) - _WINDOW_ROWS, count).astype(int)
        windows = starts[:, None] + np.arange(_WINDOW_ROWS)
        smooth = np.convolve(np.pad(torque, 7, "edge"), np.full(15, 1 / 15), "valid")
        detrended = (torque - smooth)[windows[:, 1:]]
        detrended = np.tanh(
            detrended / (4 * np.median(np.abs(detrended), axis=1, keepdims=True) + 1e-9)
        )
        detrended /= detrended.std(axis=1, keepdims=True) + 1e-9

        @cache
        def angles(step: float) -> Floats:
            trial = Sampling(step, self.resolution)
            turns = [trial.turns(trial.elapsed(time[w], math.nan)[0][1:], rpm[w]) for w in windows]
            return 2 * np.pi * np.cumsum(turns, axis=1)

        def ripple_power(step: float, rpm_factors: Floats) -> Floats:
            first = np.exp(1j * rpm_factors[:, None, None] * angles(step))
            wave, power = detrended * first, np.zeros(len(rpm_factors))
            for _ in range(_TUNING_HARMONICS):
                power += np.mean(np.abs(wave.mean(axis=2)) ** 2, axis=1)
                wave *= first
            return power

        rpm_factors = 1 + np.linspace(-0.03, 0.03, 61)
        steps = np.unique(
            self.step + np.linspace(-0.03, 0.03, 31) * min(self.resolution, self.step)
        )
        rough = rpm_factors[[ripple_power(self.step, rpm_factors).argmax()]]
        step = float(max(steps, key=lambda step: ripple_power(step, rough)[0]))
        if ripple_power(step, rough) < 1.01 * ripple_power(self.step, rough):
            step = self.step  # the stamps' own step yields only to a clear gain
        power = ripple_power(step, rpm_factors)
        by_chance = (
            _TUNING_HARMONICS / _WINDOW_ROWS * (1 + 6 / math.sqrt(_TUNING_HARMONICS * count))
        )
        if power.max() < by_chance:
            return self
        return dataclasses.replace(self, step=step, rpm_factor=float(rpm_factors[power.argmax()]))


def ripple(turns: Floats) -> Floats:
    """Cosines, then sines, of the first harmonics of the cutterhead's angle."""
    angles = np.multiply.outer(2 * np.pi * turns, np.arange(1, HARMONICS + 1))
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)
