"""What a user may choose about a ground study."""

from dataclasses import dataclass
from typing import NamedTuple

from workers.ground.classifiers.catalogue import CATALOGUE
from workers.ml.settings import seed, setting

PRESETS = {
    "quick": "Quick: a few minutes",
    "thorough": "Thorough: more trials on more rows",
    "paper": "The paper's protocol: 100 trials on a random split, which is optimistic",
}
MODELS = {name: model.label for name, model in CATALOGUE.items()}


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
    preset: str = setting("quick", "Preset", choices=PRESETS)
    models: list[str] | None = setting(
        None, "Models", "With none chosen, all are tried.", choices=MODELS
    )
    trials: int | None = setting(
        None, "Trials for each model", "If empty, the preset's.", bounds=(1, 500)
    )
    label_delay: int = setting(30, "Cycles until a face is mapped", bounds=(1, 1_000))
    smote: bool = setting(True, "Balance the classes by SMOTE", "Otherwise, by weights alone.")
    min_variance: float = setting(
        0.0,
        "Least variance of an input",
        "Once it is scaled from 0 to 1. The paper has 0.05.",
        bounds=(0, 0.25),
    )
    seed: int = seed()

    @property
    def effort(self) -> Effort:
        effort = _EFFORT[self.preset]
        return effort._replace(trials=self.trials or effort.trials)

    @property
    def as_paper(self) -> bool:
        return self.preset == "paper"
