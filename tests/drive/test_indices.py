import numpy as np
import pytest

from projects.drive.indices import Specification, indices

MACHINE = Specification(diameter=7, cutters=50, cutter_radius=241.3, idle_torque=180)


def of(machine, **row):
    columns = {name: np.array([value], float) for name, value in row.items()}
    return {name: values[0] for name, values in indices(columns, machine).items()}


@pytest.mark.parametrize("more", [{"penetration": 8}, {"advance_speed": 40, "rpm": -5}])
def test_the_indices_match_a_case_worked_by_hand(more):
    found = of(MACHINE, thrust=10_000, torque=1500, **more)
    expected = {"specific_energy": 30.87, "fpi": 25, "tpi": 187.5, "torque_ratio": 0.516}
    assert found == pytest.approx(expected, rel=1e-3)


def test_no_index_is_defined_without_penetration():
    assert np.isnan(list(of(MACHINE, thrust=10_000, torque=1500, penetration=0).values())).all()


def test_only_the_torque_index_needs_no_machine():
    found = of(Specification(), thrust=10_000, torque=1500, penetration=8)
    assert {name for name, value in found.items() if not np.isnan(value)} == {"tpi"}
