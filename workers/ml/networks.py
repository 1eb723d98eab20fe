"""Trains an LSTM or a 1-D CNN on windows of past samples, as a classifier or a regressor.

Training returns plain arrays, which `workers.ml.network_weights` runs without JAX.
"""

import os
from collections.abc import Callable
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from workers.ml.network_weights import KERNEL, Weights

# XLA sizes its thread pool from this when it first computes. Work is spread over processes.
os.environ.setdefault("PJRT_NPROC", "1")

_BATCH, _STEPS_PER_CALL = 64, 25
# Inputs are padded to a multiple of this, since every new shape costs a second to compile.
_PAD = 16
_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


class Lstm(eqx.Module):
    cell: eqx.nn.LSTMCell
    head: eqx.nn.Linear

    def __init__(self, inputs: int, width: int, outputs: int, key: jax.Array) -> None:
        first, second = jax.random.split(key)
        self.cell = eqx.nn.LSTMCell(inputs, width, key=first)
        self.head = eqx.nn.Linear(width, outputs, key=second)

    def __call__(self, window: jax.Array, keep: jax.Array) -> jax.Array:
        zeros = jnp.zeros(self.cell.hidden_size)
        (hidden, _), _ = jax.lax.scan(lambda s, x: (self.cell(x, s), None), (zeros, zeros), window)
        return self.head(hidden * keep)

    def arrays(self, inputs: int) -> list[Any]:
        return [self.cell.weight_ih[:, :inputs], self.cell.weight_hh, self.cell.bias]


class Cnn(eqx.Module):
    """Convolution, ELU and max-pooling. The newest position goes to the head beside the pool."""

    filters: eqx.nn.Linear
    head: eqx.nn.Linear

    def __init__(self, inputs: int, width: int, outputs: int, key: jax.Array) -> None:
        first, second = jax.random.split(key)
        self.filters = eqx.nn.Linear(KERNEL * inputs, width, key=first)
        self.head = eqx.nn.Linear(2 * width, outputs, key=second)

    def __call__(self, window: jax.Array, keep: jax.Array) -> jax.Array:
        # As a matrix product: the gradient of XLA's own convolution is slow on a CPU.
        span = len(window) - KERNEL + 1
        patches = jnp.hstack([window[shift : shift + span] for shift in range(KERNEL)])
        maps = jax.nn.elu(jax.vmap(self.filters)(patches)) * keep
        return self.head(jnp.concatenate([maps.max(axis=0), maps[-1]]))

    def arrays(self, inputs: int) -> list[Any]:
        weight = np.asarray(self.filters.weight)
        return [weight.reshape(len(weight), KERNEL, -1)[:, :, :inputs], self.filters.bias]


_KINDS: dict[str, type[Lstm] | type[Cnn]] = {"lstm": Lstm, "cnn": Cnn}
_LOSSES = {
    "classes": optax.softmax_cross_entropy,
    "values": lambda output, target: optax.huber_loss(output, target).sum(axis=-1),
}


def train(
    kind: Literal["lstm", "cnn"],
    windows: NDArray[Any],
    targets: NDArray[Any],
    loss: Literal["classes", "values"],
    *,
    weights: NDArray[Any] | None = None,
    width: int = 32,
    steps: int = 300,
    learning_rate: float = 3e-3,
    dropout: float = 0.1,
    weight_decay: float = 0.01,
    seed: int = 0,
    tick: Callable[[], None] = lambda: None,
) -> Weights:
    """AdamW on minibatches, with a cosine schedule.

    `windows` is (rows, time, inputs), oldest first and scaled. `targets` is (rows, outputs):
    one-hot for "classes", scaled for "values". Rows are drawn in proportion to `weights`. `tick` is
    called often, and may raise to cancel.
    """
    random = np.random.default_rng(seed)
    inputs = windows.shape[2]
    padded = np.pad(windows.astype(np.float32), [(0, 0), (0, 0), (0, -inputs % _PAD)])
    targets = targets.astype(np.float32)
    chances = None if weights is None else weights / weights.sum()
    network, state = _start(kind, padded.shape[2], width, targets.shape[1], np.uint32(seed))
    calls = -(-steps // _STEPS_PER_CALL)
    schedule = learning_rate * (1 + np.cos(np.linspace(0, np.pi, calls * _STEPS_PER_CALL))) / 2
    for rates in schedule.astype(np.float32).reshape(calls, -1):
        tick()
        rows = random.choice(len(padded), (_STEPS_PER_CALL, _BATCH), p=chances)
        keep = (random.random((*rows.shape, width)) >= dropout) / (1 - dropout)
        batches = padded[rows], targets[rows], keep.astype(np.float32), rates
        network, state = _descend(network, state, batches, np.float32(weight_decay), loss)
    arrays = [*network.arrays(inputs), network.head.weight, network.head.bias]
    return Weights(kind, [np.array(array) for array in arrays])


@eqx.filter_jit
def _start(kind: str, inputs: int, width: int, outputs: int, seed: Any) -> tuple[Any, Any]:
    network: Any = _KINDS[kind](inputs, width, outputs, jax.random.key(seed, impl="rbg"))
    return network, _ADAM.init(network)


@eqx.filter_jit
def _descend(network: Any, state: Any, batches: Any, decay: Any, loss: str) -> tuple[Any, Any]:
    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        (network, state), (x, y, keep, rate) = carry, batch
        slope = jax.grad(lambda n: _LOSSES[loss](jax.vmap(n)(x, keep), y).mean())(network)
        moves, state = _ADAM.update(slope, state)
        return (jax.tree.map(lambda w, m: w - rate * (m + decay * w), network, moves), state), None

    return jax.lax.scan(step, (network, state), batches)[0]
