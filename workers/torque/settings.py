"""What a user may choose about a torque run."""

from dataclasses import dataclass

METHODS: dict[str, str] = {
    "default": "Cutterhead default",
    "trls-svr": "TRLS-SVR (the paper's settings)",
}
BASELINES: dict[str, str] = {
    "online-lssvr": "Online LS-SVR",
    "last-value": "Repeat the last value",
}
BOUNDS = {"batch_rows": (1, 100), "test_rows": (1, 50_000)}


@dataclass(frozen=True)
class Settings:
    method: str = "default"
    # None takes every usable column. Columns that give torque away are left out even if named.
    inputs: list[str] | None = None
    # How many rows are estimated before their torque becomes known.
    batch_rows: int = 10
    seed: int = 0
    # How many of the latest boring rows are scored. None takes a fifth, up to 3,000.
    test_rows: int | None = None
