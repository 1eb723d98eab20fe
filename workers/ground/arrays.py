"""The types that the stages of a study pass to each other."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.integer[Any]]
# Each row's class index, or -1 where it has none.
Labeller: TypeAlias = Callable[[Columns], Ints]
# Called often during long work. It raises to cancel the work.
CancelCheck: TypeAlias = Callable[[], None]


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(axis=-1, keepdims=True)


def one_hot(labels: Ints, classes: int) -> Array:
    """A row of zeros where there is no label."""
    return (labels[..., None] == np.arange(classes)).astype(float)
