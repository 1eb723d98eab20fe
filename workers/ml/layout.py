"""Fitted models as JSON that may come from anyone.

A layout names every field of a model with its shape and bounds. It writes a model, and reads one
back only if all of that holds. It builds no class but those that it names.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

# The length of each named dimension, as first met in a file.
type Lengths = dict[str, int]


class Damaged(Exception):
    """Its argument is the name of the part that cannot be right."""


class Layout(Protocol):
    def write(self, value: Any) -> Any: ...
    def read(self, found: Any, lengths: Lengths) -> Any: ...


@dataclass(frozen=True)
class Dimension:
    """A length that all the arrays that have it must agree on."""

    name: str
    most: int
    extra: int = 0

    def check(self, length: int, lengths: Lengths) -> None:
        own = length - self.extra
        if not 0 <= own <= self.most or lengths.setdefault(self.name, own) != own:
            raise ValueError


@dataclass(frozen=True)
class Numbers:
    """An array, or with no shape one number. If `most` is a dimension, they are places in it."""

    least: float
    most: float | Dimension
    shape: tuple[int | Dimension, ...] = ()
    whole: bool = False
    digits: int = 6
    # What null stands for, where it is allowed.
    null: tuple[float | None] | None = None

    def write(self, value: Any) -> Any:
        if value is None or (self.null and math.isnan(value)):
            return None
        values = np.asarray(value)
        if self._are_whole:
            return values.tolist()
        assert not isinstance(self.most, Dimension)
        bounded = np.clip(values, self.least, self.most).ravel().tolist()
        rounded = [float(f"{each:.{self.digits}g}") for each in bounded]
        return np.reshape(rounded, values.shape).tolist()

    def read(self, found: Any, lengths: Lengths) -> Any:
        if found is None and self.null:
            return self.null[0]
        values = np.array(found)
        if not values.size and len(self.shape) == 2 and values.ndim == 1:
            second = self.shape[1]
            values = values.reshape(0, second if isinstance(second, int) else 0)
        if values.size and values.dtype.kind not in ("i" if self._are_whole else "if"):
            raise ValueError
        for length, wanted in zip(values.shape, self.shape, strict=True):
            if isinstance(wanted, Dimension):
                wanted.check(length, lengths)
            elif length != wanted:
                raise ValueError
        most = lengths[self.most.name] - 1 if isinstance(self.most, Dimension) else self.most
        if not np.all((self.least <= values) & (values <= most)):
            raise ValueError
        values = values.astype(np.intp if self._are_whole else float)
        return values if self.shape else values.item()

    @property
    def _are_whole(self) -> bool:
        return self.whole or isinstance(self.most, Dimension)


@dataclass(frozen=True)
class Names:
    """Different names, of text that the database can hold."""

    dimension: Dimension
    longest: int = 1000

    def write(self, value: list[str]) -> list[str]:
        return value

    def read(self, found: Any, lengths: Lengths) -> list[str]:
        if not isinstance(found, list) or len(set(found)) < len(found):
            raise ValueError
        self.dimension.check(len(found), lengths)
        if not all(
            0 < len(str.encode(name)) <= self.longest and "\0" not in name for name in found
        ):
            raise ValueError
        return found


class Record:
    """An object that is built from its fields, which are read in the order given."""

    def __init__(self, build: Callable[..., Any], /, **fields: Layout) -> None:
        self.build, self.fields = build, fields

    def write(self, value: Any) -> dict[str, Any]:
        return {name: part.write(getattr(value, name)) for name, part in self.fields.items()}

    def read(self, found: Any, lengths: Lengths) -> Any:
        if not isinstance(found, dict) or found.keys() != self.fields.keys():
            raise ValueError
        values = {}
        for name, part in self.fields.items():
            try:
                values[name] = part.read(found[name], lengths)
            except ValueError, TypeError, OverflowError:
                raise Damaged(name.replace("_", " ")) from None
        return self.build(**values)
