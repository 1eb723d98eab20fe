"""The channels that a column can be mapped to, from the table in channels.toml."""

import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from projects.reading.limits import MAX_COLUMNS

TABLE = tomllib.loads(Path(__file__).with_name("channels.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Channel:
    """One kind of measurement. The head of channels.toml explains the fields."""

    label: str
    unit: str = ""
    names: Sequence[str] = ()
    symbols: Sequence[str] = ()
    pattern: str = ""
    range: Sequence[float] = ()
    idle: float = 0
    several: bool = False


CHANNELS: dict[str, Channel] = {kind: Channel(**row) for kind, row in TABLE["channels"].items()}
# What says where on the drive a row is, and with its class, what its ground label is.
PLACES = ("time", "chainage", "ring")
LABELLED_BY = (*PLACES, "ground_class")
# What says how hard the machine works.
LOADS = ("torque", "thrust", "rpm", "advance_speed")


def kind_of(name: str) -> str | None:
    """The channel of a stored name such as ``chamber_pressure_2``, or None for a site's own."""
    if name in CHANNELS:
        return name
    kind, _, number = name.rpartition("_")
    return kind if kind in CHANNELS and number.isdecimal() else None


@lru_cache(maxsize=MAX_COLUMNS)
def possible(name: str) -> Sequence[float]:
    """The least and the greatest reading that a stored column can have on any TBM."""
    kind = kind_of(name)
    return (kind and CHANNELS[kind].range) or (-math.inf, math.inf)
