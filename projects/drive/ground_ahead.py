"""What a ground model says of the face and of the ground beyond it, as a summary keeps it."""

from typing import TypedDict


class Prediction(TypedDict):
    label: str
    probabilities: dict[str, float]
    unsure: bool


class Ahead(Prediction):
    ahead: int
    unit: str
