"""Decision trees as plain arrays, so that serving needs only NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from workers.ml.packing import storable


class Tree(NamedTuple):
    """Arrays by node. Node 0 is the root, and a leaf has negative children."""

    feature: NDArray[Any]
    threshold: NDArray[Any]
    left: NDArray[Any]
    right: NDArray[Any]
    value: NDArray[Any]


def lightgbm_trees(booster: Any) -> list[Tree]:
    """In the order grown: with k classes, tree n scores class n % k. Only leaves have a value."""
    trees = []
    for block in booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]:
        lines = dict(line.split("=") for line in block.splitlines() if "=" in line)
        keys = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
        feature, threshold, *sides, leaves = (np.array(lines[k].split(), float) for k in keys)
        # Leaf n is written as -n - 1. Here the leaves follow the splits.
        left, right = (np.where(side < 0, len(side) - side - 1, side) for side in sides)
        ends = np.full(len(leaves), -1)
        trees.append(
            Tree(
                np.concatenate([feature, ends]).astype(int),
                np.concatenate([threshold, ends]),
                np.concatenate([left, ends]).astype(int),
                np.concatenate([right, ends]).astype(int),
                np.concatenate([np.zeros(len(feature)), leaves]),
            )
        )
    return trees


@storable("Trees")
@dataclass(frozen=True)
class Forest:
    """Trees end to end. A row goes left at or below the threshold; a leaf leads to itself."""

    roots: NDArray[np.intp]
    features: NDArray[np.intp]
    thresholds: NDArray[Any]
    children: NDArray[np.intp]  # (nodes, 2)
    values: NDArray[Any]  # (nodes,) or (nodes, classes)

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Self:
        if not trees:
            none = np.empty(0, np.intp)
            return cls(none, none, np.empty(0), none.reshape(0, 2), np.empty(0))
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, threshold, left, right, value = map(np.concatenate, zip(*trees, strict=True))
        leaf = left < 0
        children = np.c_[left, right] + np.repeat(roots, sizes)[:, None]
        children[leaf] = np.flatnonzero(leaf)[:, None]
        return cls(roots, np.where(leaf, 0, feature).astype(np.intp), threshold, children, value)

    def leaves(self, X: NDArray[Any]) -> NDArray[np.intp]:
        """The node at which each row ends in each tree, shaped (trees, rows)."""
        if self.features.max(initial=-1) >= X.shape[1]:  # it would read the next row's
            raise IndexError("These trees were grown on more features.")
        cells, offsets = X.ravel(), np.arange(len(X)) * X.shape[1]
        node = np.repeat(self.roots[:, None], len(X), axis=1)
        while True:
            right = cells.take(offsets + self.features.take(node)) > self.thresholds.take(node)
            node, before = self.children.take(2 * node + right), node
            if np.array_equal(node, before):
                return node

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        """The sum of each row's leaves."""
        return self.values.take(self.leaves(X).T, axis=0).sum(axis=1)
