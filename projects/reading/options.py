"""What a user can tell the reader, and how the reader asks."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NotRequired, TypedDict, cast

from projects.errors import Refusal
from projects.reading.channels import CHANNELS
from projects.reading.limits import MAX_COLUMNS, MAX_NAME
from projects.reading.values.units import factor

IGNORE = "ignore"
# The key of the answers that version 0.1.0 remembered, which was not by format.
ANY_KNOWN_FORMAT = "any"
LABEL_CHANNELS = ("from", "to", "ground_class", "chainage", "ring", "time")
SHIFT_FIELDS = ("date", "shift", "from", "to", "minutes", "cause", "remark")


class Entry(TypedDict):
    """How one column is read. A column that is not stored has no ``name``."""

    channel: str | None
    unit: NotRequired[str]
    name: NotRequired[str]
    confirmed: NotRequired[bool]


type ColumnMap = dict[str, Entry]


@dataclass(frozen=True)
class Options:
    """``day_first``, ``year_first`` and ``decimal`` settle what a file leaves open, and its own
    proof comes first. Where they are None, the answers ``remembered`` for its format count.

    ``first_half`` is "am" or "pm" for the first row of a 12-hour clock that has no marks, or "24".
    ``empty_cells`` says which of them repeat the value above: "all", "ring" or "none".
    ``tags`` is False to read a historian's lines as plain rows. None leaves these to the reader.

    A file that is ``imported`` already must stay readable, so it is spared the doubts about its
    shape and units. Version 0.1.0 also took bytes that an encoding lacks, and workbooks of 2 GB.
    """

    time_zone: str = "UTC"
    daylight_saving: bool = True
    sheet: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    decimal: str | None = None
    first_half: str | None = None
    empty_cells: str | None = None
    tags: bool | None = None
    remembered: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The units that earlier logs have under one header, by its key, where a mend left several.
    disputed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    max_torque: float | None = None
    max_thrust: float | None = None
    imported: bool = False
    # The table may hold words alone. Its header is the first row with two known names.
    of_words: bool = False


class Question(Refusal):
    """The file can be read in more than one way, and ``option`` would settle which.

    ``hint`` tells a program how to answer. ``doubts`` has the entry and the reason, by header.
    """

    def __init__(
        self,
        message: str,
        option: str = "mapping",
        choices: Sequence[tuple[Any, str]] = (),
        hint: str = "",
        doubts: Mapping[str, tuple[Entry, str]] | None = None,
    ) -> None:
        self._hint = hint or (f"By API, send “{option}”." if choices else "")
        super().__init__(f"{message} {self._hint}".strip())
        self.option, self.choices, self.doubts = option, list(choices), dict(doubts or {})

    @property
    def text(self) -> str:
        """For a person at a browser."""
        return str(self).removesuffix(self._hint).strip()


@lru_cache(maxsize=16384)
def header_key(header: str) -> str:
    """What two spellings of one header share, whatever their case, width and spacing."""
    return "".join(unicodedata.normalize("NFKC", header).casefold().replace("_", " ").split())


def parse_mapping(value: object, channels: Collection[str] = CHANNELS) -> ColumnMap:
    """A checked mapping. For a label file, pass ``LABEL_CHANNELS``."""
    if value is None:
        return {}
    if not isinstance(value, dict) or len(value) > MAX_COLUMNS:
        raise Refusal(
            "The mapping must be a JSON object with an entry for each column, such as "
            '{"Torque": {"channel": "torque", "unit": "MN*m"}}.'
        )
    return {str(header): _entry(str(header), entry, channels) for header, entry in value.items()}


def _entry(header: str, value: object, channels: Collection[str]) -> Entry:
    where = f"The mapping for “{header[:MAX_NAME]}”"
    if value is None or isinstance(value, str):
        value = {"channel": value}
    if not isinstance(value, dict) or "channel" not in value:
        raise Refusal(f'{where} must be an object with a channel, such as {{"channel": "torque"}}.')
    types = {"channel": str, "unit": str, "name": str, "confirmed": bool}
    for key, item in value.items():
        if key not in types:
            raise Refusal(f"{where} has the unknown key “{key}”. Use {', '.join(types)}.")
        if item is not None and not isinstance(item, types[key]):
            wanted = "true or false" if key == "confirmed" else "text"
            raise Refusal(f"{where} needs {wanted} for “{key}”.")
    written = header + "".join(item for item in value.values() if isinstance(item, str))
    if re.search("[\0\ud800-\udfff]", written):
        raise Refusal("The mapping holds a character that is not text. Send it as UTF-8.")
    entry = cast(Entry, {"channel": None} | {key: item for key, item in value.items() if item})
    kind, unit = entry["channel"], entry.get("unit")
    if kind not in (None, IGNORE, *channels):
        raise Refusal(
            f"{where} names the unknown channel “{kind}”. Use one of {', '.join(channels)}; "
            f"null to keep the column under its own name; or {IGNORE}."
        )
    if "unit" in value and not unit and channels is CHANNELS and kind in CHANNELS:
        # A unit that is emptied leaves the values as they are written.
        entry |= {"unit": CHANNELS[kind].unit} if CHANNELS[kind].unit else {}
    if (
        unit
        and kind in CHANNELS
        and channels is CHANNELS
        and factor(unit, CHANNELS[kind].unit) is None
    ):
        raise Refusal(
            f"{where} has the unit “{unit}”, which does not convert to {CHANNELS[kind].unit}. "
            f"Give a unit of {CHANNELS[kind].label.lower()}, or none."
        )
    return entry
