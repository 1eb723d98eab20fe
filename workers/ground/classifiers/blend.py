"""The classifier that reads the machine: the run's own, averaged with any from other tunnels."""

from dataclasses import dataclass

import numpy as np

from workers.ground.arrays import Array, Ints
from workers.ground.classifiers.fitted import Fitted
from workers.ground.features.feature_map import FeatureMap
from workers.ml.packing import storable


def inputs(features: Array, channels: Ints, taken: list[int]) -> Array:
    """Flat rows of features, channel by channel."""
    return features[:, channels[:, None], taken].reshape(len(features), len(channels) * len(taken))


@storable("Member")
@dataclass(frozen=True)
class Member:
    fitted: Fitted
    channels: Ints
    taken: list[int]  # which features of each
    class_map: Array  # from the classes that it has learnt to the tunnel's

    def __call__(self, features: Array) -> Array:
        return self.fitted(inputs(features, self.channels, self.taken)) @ self.class_map


@storable("GroundBlend")
@dataclass(frozen=True)
class GroundBlend:
    feature_map: FeatureMap
    members: list[Member]
    weights: list[float]

    def __call__(self, features: Array) -> Array:
        return np.tensordot(self.weights, [member(features) for member in self.members], 1)

    @property
    def channels(self) -> Ints:
        return np.unique(np.concatenate([member.channels for member in self.members]))
