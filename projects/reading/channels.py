"""The channels that a column can be mapped to, from the table in channels.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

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


def kind_of(name: str) -> str | None:
    """The channel of a stored name such as ``chamber_pressure_2``, or None for a site's own."""
    if name in CHANNELS:
        return name
    kind, _, number = name.rpartition("_")
    return kind if kind in CHANNELS and number.isdecimal() else None
