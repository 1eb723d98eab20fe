"""Units as sites write them, and conversion between them by Pint."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from projects.reading.channels import TABLE

_SPELLINGS = {spelling: unit for unit, all_ in TABLE["units"].items() for spelling in all_}
_ANY = "|".join(re.escape(spelling) for spelling in sorted(_SPELLINGS, key=len, reverse=True))
_POWER = re.compile(rf"({_ANY})(?:\^?(-1|[23]))?")
# Only a torque and an energy are written with nothing between their factors: kNm, ftlb, kWh.
_JOINED = re.compile(r"\b(kn|mn|dan|n|tf|t|ton|kgf|kg|lbf|lb|ft|kip|kw)(m|ft|lbf|lbs|lb|h)\b")
_ANGLE = re.compile("degree|radian")
_TON = re.compile(r"(?<![a-z])(?<!short )(?<!us )ton[sf]?(?![a-eg-z])", re.IGNORECASE)


def is_imperial(written: str | None) -> bool:
    return bool(re.search("foot|inch|psi|pound|kip", expression(written or "") or ""))


def in_short_tons(written: str) -> str:
    """The unit as it is meant beside feet and pounds. A tonne, or a t, is metric anywhere."""
    return _TON.sub("shortton ", written).strip()


@lru_cache(maxsize=4096)
def expression(written: str) -> str | None:
    """A unit in Pint's terms, or None if the text is not a unit.

    Pint is never handed the text itself: it reads Nm as a yarn count and mNm as a thousandth.
    """
    text = unicodedata.normalize("NFKC", written).lower().strip(" ()[].")
    text = text.replace("−", "-").replace("**", "^").replace(" per ", "/")
    if text in _SPELLINGS:
        return None if text == "1" else _SPELLINGS[text]
    if len(text) > 30:
        return None
    sides = []
    for side in _JOINED.sub(r"\1 \2", text.replace("千牛米", "knm")).split("/"):
        pieces = re.split(r"(?:[\s·⋅•∙・*.×_]|-(?!1))+", side.strip(" ()"))
        powers = [_POWER.fullmatch(piece) for piece in pieces]
        if not all(powers):
            return expression(text.replace(" ", "")) if " " in text else None
        sides.append("*".join(_term(*power.groups()) for power in powers if power))
    return "/".join(sides if len(sides) == 1 else [f"({side})" for side in sides])


def _term(spelling: str, power: str | None) -> str:
    unit = _SPELLINGS[spelling]
    return f"({unit})**{power}" if power else unit


@lru_cache(maxsize=4096)
def factor(written: str, wanted: str) -> float | None:
    """What takes a value from one unit to the other, or None if nothing does.

    A channel with no unit takes its values as they are.
    """
    if not wanted:
        return 1.0
    source, target = expression(written), expression(wanted)
    if source is None or target is None:
        return None
    # Pint takes an angle for a pure number of radians, whereas a revolution counts as 1 here.
    if not _ANGLE.search(target):
        source = _ANGLE.sub(r"(\g<0>/revolution)", source)
    return ratio(source, target)


@lru_cache(maxsize=4096)
def ratio(source: str, target: str) -> float | None:
    """The same, between two results of `expression`, or products of them."""
    if re.sub("[()]", "", source) == re.sub("[()]", "", target):
        return 1.0
    found = _registry().Quantity(_registry().parse_expression(f"1.0*({source})/({target})"))
    return float(found.m_as("")) if found.dimensionless else None


@cache
def _registry() -> Any:
    # Building it takes a good part of a second, and most logs need no conversion.
    import pint

    return pint.UnitRegistry()
