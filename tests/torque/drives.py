"""Small synthetic drives, and the plainest way to run on them."""

import numpy as np
from scipy.signal import lfilter

from workers.torque.data.rows import Rows
from workers.torque.run import run
from workers.torque.settings import Settings

KINDS = ["thrust", "rpm", "advance_speed", "penetration"]


def drive(rows=600, seed=0, stops=False):
    """Torque follows thrust, penetration, drifting ground and the cutterhead's angle."""
    rng = np.random.default_rng(seed)

    def wander(memory):
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=rows))

    rpm = 1.7 + 0.1 * wander(0.995)
    penetration = 12 + 1.5 * wander(0.8)
    thrust = 15000 + 900 * wander(0.9)
    angle = 2 * np.pi * np.cumsum(rpm * 5 / 60)
    torque = 0.1 * thrust + 90 * penetration + 120 * wander(0.99) + 80 * np.sin(angle)
    columns = {
        "time": 1.7e9 + 5.0 * np.arange(rows),
        "ring": np.arange(rows) // 200.0,
        "torque": torque + 20 * rng.normal(size=rows),
        "thrust": thrust,
        "rpm": rpm,
        "advance_speed": rpm * penetration,
        "penetration": penetration,
    }
    if stops:
        for name in ("torque", "rpm", "advance_speed", "penetration"):
            columns[name][np.arange(rows) % 97 > 89] = 0
    return columns


def rows_of(columns):
    return Rows(np.column_stack([columns[k] for k in KINDS]), columns["torque"], columns["time"])


def run_on(columns, kinds=None, sources=(), **settings):
    named = {name: name for name in columns if name in drive(1)}
    return run(
        columns, named | (kinds or {}), Settings(**settings), lambda *news: None, sources=sources
    )
