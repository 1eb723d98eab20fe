"""A network trained by `networks`, run in NumPy so that a request need not import JAX."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from workers.ml.packing import storable

KERNEL = 3


@storable("Weights")
@dataclass(frozen=True)
class Weights:
    kind: str
    arrays: list[NDArray[Any]]

    def __call__(self, windows: NDArray[Any]) -> NDArray[Any]:
        """From (rows, time, inputs) to (rows, outputs): logits, or a regressor's values."""
        *body, weight, bias = self.arrays
        hidden = (_lstm if self.kind == "lstm" else _cnn)(windows, *body)
        return hidden @ weight.T + bias


def _lstm(windows: NDArray[Any], *arrays: NDArray[Any]) -> NDArray[Any]:
    from_input, from_hidden, bias = arrays
    hidden = cell = np.zeros((len(windows), from_hidden.shape[1]), np.float32)
    for x in np.ascontiguousarray(windows.swapaxes(0, 1)):
        i, f, g, o = np.split(x @ from_input.T + hidden @ from_hidden.T + bias, 4, axis=1)
        cell = _sigmoid(f) * cell + _sigmoid(i) * np.tanh(g)
        hidden = _sigmoid(o) * np.tanh(cell)
    return hidden


def _cnn(windows: NDArray[Any], *arrays: NDArray[Any]) -> NDArray[Any]:
    filters, bias = arrays
    patches = sliding_window_view(windows, KERNEL, axis=1)
    maps = np.tensordot(patches, filters, axes=([3, 2], [1, 2])) + bias
    maps = np.where(maps > 0, maps, np.expm1(np.minimum(maps, 0)))
    return np.hstack([maps.max(axis=1), maps[:, -1]])


def _sigmoid(x: NDArray[Any]) -> NDArray[Any]:
    return (1 + np.tanh(x / 2)) / 2
