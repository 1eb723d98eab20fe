"""What a user may choose about a torque run."""

from dataclasses import dataclass

from workers.ml.settings import seed, setting

METHODS: dict[str, str] = {
    "default": "Cutterhead default",
    "trls-svr": "TRLS-SVR (the paper's settings)",
}


@dataclass(frozen=True)
class Settings:
    method: str = setting("default", "Method", choices=METHODS)
    inputs: list[str] | None = setting(
        None,
        "Inputs",
        "With none chosen, every usable channel is taken. Any that gives torque away is left out.",
        of_columns=True,
    )
    batch_rows: int = setting(10, "Rows predicted at a time", bounds=(1, 100))
    test_rows: int | None = setting(
        None, "Rows to score", "If empty, the latest fifth, up to 3,000.", bounds=(1, 50_000)
    )
    seed: int = seed()
