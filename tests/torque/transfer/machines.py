"""Drives of one synthetic machine, whose torque takes many rows to learn."""

import json

import numpy as np
from scipy.signal import lfilter

from tests.torque.drives import drive
from workers.ml.knowledge_file import Source

TAGS = [f"tag {n}" for n in range(12)]


def machine(rows, seed):
    """Each of a dozen unnamed sensors tells a little of torque."""
    columns, random = drive(rows, seed), np.random.default_rng(seed + 1000)
    sensors = lfilter([0.6], [1, -0.8], random.normal(size=(len(TAGS), rows)))
    noise = 25 * random.normal(size=rows)
    columns["torque"] += 11 * (-1.0) ** np.arange(len(TAGS)) @ sensors + noise
    return columns | {tag: 50 + 3 * values for tag, values in zip(TAGS, sensors, strict=True)}


def forged(source, change):
    """`change` alters the file's model in place."""
    file = json.loads(source.data)
    change(file["model"])
    return Source("Forged", json.dumps(file).encode(), imported=True)


SOURCE = machine(2000, 1)
