import numpy as np
import pytest

from tests.torque.drives import run_on
from tests.torque.transfer.machines import SOURCE
from workers.ml.knowledge_file import Source


@pytest.fixture(scope="package")
def first_drive():
    return Source("First drive", run_on(SOURCE).knowledge)


@pytest.fixture(scope="package")
def shuffled():
    torque = np.random.default_rng(0).permutation(SOURCE["torque"])
    return Source("Shuffled", run_on(SOURCE | {"torque": torque}).knowledge)
