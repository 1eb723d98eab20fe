"""A place on the drive, as someone types it."""

import math
from contextlib import suppress
from datetime import date, timedelta

from projects.errors import Refusal
from projects.models import Tunnel
from projects.reading.values.numbers import readings

_ALMOST = 0.999999


def typed_place(tunnel: Tunnel, axis: str, text: str) -> float:
    if axis == "time":
        return tunnel.moment(text)
    read = readings(text)
    if read.ambiguous and "," in text:
        raise Refusal(f"“{text}” may mean {read.point:g} or {read.comma:g}. Use no comma.")
    value = read.comma if read.point is None else read.point
    if value is None or not math.isfinite(value):
        raise Refusal(f"“{text}” cannot be read as a {axis}.")
    return value


def typed_range(tunnel: Tunnel, axis: str, *texts: str) -> tuple[float, float]:
    """From two ends, either of which may be empty. A ring or a date takes in the whole of it."""

    def covered(text: str, otherwise: float) -> tuple[float, float]:
        if not (text := text.strip()):
            return otherwise, otherwise
        with suppress(ValueError):
            if axis != "time" and math.isfinite(number := float(text)):
                return number, number + (_ALMOST if axis == "ring" and number.is_integer() else 0)
            if axis == "time" and 1e8 < float(text) < math.inf:
                return float(text), float(text)
        with suppress(ValueError, OverflowError):
            if axis == "time":
                following = date.fromisoformat(text) + timedelta(days=1)
                return tunnel.moment(text), tunnel.moment(following.isoformat()) - 1 + _ALMOST
        return (place := typed_place(tunnel, axis, text)), place

    ends = [*covered(texts[0], -math.inf), *covered(texts[1], math.inf)]
    return min(ends), max(ends)
