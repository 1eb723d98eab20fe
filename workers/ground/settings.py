"""What a user may choose about a ground study."""

from dataclasses import dataclass
from typing import NamedTuple

from projects.errors import Refusal
from workers.ground.models import CATALOGUE

PRESETS = {
    "quick": "Quick: a few minutes",
    "thorough": "Thorough: more trials on more rows",
    "paper": "The paper's protocol: 100 trials on a random split, which is optimistic",
}
MODELS = {name: model.label for name, model in CATALOGUE.items()}
BOUNDS: dict[str, tuple[float, float]] = {
    "label_delay": (1, 1_000),
    "seed": (0, 2**30 - 1),
    "trials": (1, 500),
    "min_variance": (0, 0.25),
}


class Effort(NamedTuple):
    trials: int
    folds: int
    rows_per_class: int  # in a training fold, once it is balanced


_EFFORT = {
    "quick": Effort(16, 4, 600),
    "thorough": Effort(50, 5, 1500),
    "paper": Effort(100, 5, 4000),
}


@dataclass(frozen=True)
class Settings:
    preset: str = "quick"
    models: list[str] | None = None  # None for all of them
    label_delay: int = 30  # cycles from boring a face to knowing its class
    seed: int = 0
    trials: int | None = None  # for each model, in place of the preset's
    smote: bool = True  # False balances the classes by weights alone
    min_variance: float = 0.0  # of a channel scaled to 0-1; the paper has 0.05

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise Refusal(f"There is no preset {self.preset!r}. Choose from {', '.join(PRESETS)}.")
        if unknown := [name for name in self.models or [] if name not in CATALOGUE]:
            raise Refusal(f"There is no model {unknown[0]!r}. Choose from {', '.join(MODELS)}.")
        for name, (least, most) in BOUNDS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise Refusal(f"The {name.replace('_', ' ')} must be from {least} to {most}.")

    @property
    def effort(self) -> Effort:
        effort = _EFFORT[self.preset]
        return effort._replace(trials=self.trials or effort.trials)

    @property
    def as_paper(self) -> bool:
        return self.preset == "paper"
