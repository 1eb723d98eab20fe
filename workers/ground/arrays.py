"""The types that the stages of a study pass to each other."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns

type Array = NDArray[Any]
type Ints = NDArray[np.integer[Any]]
# Each row's class index, or -1 where it has none.
type Labeller = Callable[[Columns], Ints]
# Called often during long work. It raises to cancel the work.
type CancelCheck = Callable[[], None]


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(axis=-1, keepdims=True)


def one_hot(labels: Ints, classes: int) -> Array:
    """A row of zeros where there is no label."""
    return (labels[..., None] == np.arange(classes)).astype(float)


def count_runs(labels: Ints) -> int:
    """Stretches of one class. Samples without a label do not break them."""
    return int(np.count_nonzero(np.diff(labels[labels >= 0], prepend=-1)))
