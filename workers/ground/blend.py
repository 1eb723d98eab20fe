"""The classifier that reads the machine: a weighted mean of fitted models behind one lens."""

from dataclasses import dataclass

import numpy as np

from workers.ground.arrays import Array, Ints
from workers.ground.fitted import Fitted
from workers.ground.lens import Lens
from workers.ml.packing import storable


def inputs(views: Array, channels: Ints, taken: list[int]) -> Array:
    """Flat rows of features, channel by channel."""
    return views[:, channels[:, None], taken].reshape(len(views), len(channels) * len(taken))


@storable("Voter")
@dataclass(frozen=True)
class Voter:
    fitted: Fitted
    channels: Ints
    taken: list[int]  # which views of each
    votes: Array  # from the classes that it has learnt to the tunnel's

    def __call__(self, views: Array) -> Array:
        """Probabilities, as if the classes that it has learnt were equally common."""
        return self.fitted(inputs(views, self.channels, self.taken)) @ self.votes


@storable("GroundBlend")
@dataclass(frozen=True)
class GroundBlend:
    lens: Lens
    voters: list[Voter]
    weights: list[float]

    def __call__(self, views: Array) -> Array:
        return np.tensordot(self.weights, [voter(views) for voter in self.voters], 1)

    @property
    def channels(self) -> Ints:
        return np.unique(np.concatenate([voter.channels for voter in self.voters]))
