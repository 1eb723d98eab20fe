import pytest

from tests.ground.drives import cycles, runs_of, studied


@pytest.fixture(scope="session")
def outcome():
    """A study of 600 rings in four classes."""
    return studied(cycles(runs_of(600)), models=["ordinal", "logistic", "lightgbm"], trials=2)
