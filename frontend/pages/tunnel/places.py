"""A place on the drive, as someone types it."""

import math

from projects.errors import Refusal
from projects.models import Tunnel
from projects.reading.values.numbers import readings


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
