"""What a ground model says of the face and of the ground beyond it, as a summary keeps it."""

from typing import TypedDict


class Prediction(TypedDict):
    label: str
    probabilities: dict[str, float]
    likely: list[str]  # the classes that hold the truth about 90 % of the time
    unsure: bool
    unfamiliar: bool  # the readings are unlike any that the model has learnt from


class Ahead(Prediction):
    ahead: int
    unit: str
