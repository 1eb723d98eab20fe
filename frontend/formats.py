"""How figures, times and channels are written for people. Templates have these as filters."""

import math
from datetime import UTC, date, datetime
from typing import Any, TypedDict

from django.template import Library
from django.utils.timesince import timesince

from projects.alerts import wording
from projects.drive.ground_ahead import Prediction
from projects.logs import store
from projects.models import Tunnel
from projects.reading.channels import CHANNELS, kind_of
from projects.reports.time_use import Use

register = Library()

UNKNOWN = "–"


class Channel(TypedDict):
    name: str
    label: str
    header: str
    unit: str
    readings: int
    least: float | None
    mean: float | None
    greatest: float | None


def _is_known(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


@register.filter
def number(value: Any, decimals: int | None = None) -> str:
    """Without `decimals`, to about four figures."""
    if not _is_known(value):
        return UNKNOWN
    if decimals is not None:
        return f"{value:z,.{decimals}f}"
    if value == round(value) or abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3g}"


@register.filter
def plain(value: Any) -> str:
    """A ring number or an id, as it would be typed."""
    return f"{value:.12g}" if _is_known(value) else UNKNOWN


@register.filter
def percent(share: Any) -> str:
    return f"{100 * share:z.0f}\N{NO-BREAK SPACE}%" if _is_known(share) else UNKNOWN


@register.filter
def likely(prediction: Prediction) -> str:
    """Rounding must not turn a chance into a certainty."""
    chance = prediction["probabilities"][prediction["label"]]
    return f"{percent(min(chance, 0.99))} likely"


@register.filter
def chance(share: float) -> str:
    """Of simulated cases, which cannot show that something is certain."""
    return (
        f"under {percent(0.01)}"
        if share < 0.01
        else f"over {percent(0.99)}"
        if share > 0.99
        else percent(share)
    )


@register.filter
def main_causes(use: Use) -> list[tuple[str, float]]:
    return [(name, hours) for name, hours in use["hours_by_cause"].items() if hours >= 0.05][:3]


@register.filter
def duration(minutes: float) -> str:
    return wording.hours_and_minutes(minutes)


@register.filter
def lasted(seconds: float | None) -> str:
    return UNKNOWN if seconds is None else wording.duration(seconds)


@register.filter
def place(value: float, tunnel: Tunnel) -> str:
    """On the tunnel's own axis."""
    return tunnel.place(tunnel.axis, value)


@register.filter
def lateness(days_ahead: float) -> str:
    days, side = round(abs(days_ahead)), "ahead" if days_ahead > 0 else "behind"
    return f"{days:,} day{'s' * (days > 1)} {side}" if days else "on plan"


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def setting(value: Any) -> str:
    """Any JSON value."""
    if isinstance(value, dict):
        return "; ".join(f"{words(name)} {setting(part)}" for name, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(setting, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "default" if value is None else str(value)


@register.filter
def moment(when: Any, tunnel: Tunnel | None = None) -> str:
    """Seconds since 1970 or a datetime, on the tunnel's clock, or else in UTC."""
    when = datetime.fromtimestamp(when, UTC) if _is_known(when) else when
    if not isinstance(when, datetime):
        return UNKNOWN
    return f"{when.astimezone(tunnel.zone if tunnel else UTC):%-d %b %Y, %H:%M}"


@register.filter
def day(when: date | None) -> str:
    return f"{when:%-d %b %Y}" if when else UNKNOWN


@register.filter
def ago(seconds: float) -> str:
    if seconds < -300:
        return "in the future: check the time zone"
    now = datetime.now(UTC)
    then = datetime.fromtimestamp(now.timestamp() - seconds, UTC)
    return f"{timesince(then, now, depth=1)} ago" if seconds >= 60 else "just now"


@register.filter
def label(name: str, tunnel: Tunnel) -> str:
    return tunnel.label(name)


@register.filter
def titled(name: str, tunnel: Tunnel) -> str:
    return tunnel.title(name)


def channels_of(tunnel: Tunnel) -> list[Channel]:
    statistics = store.statistics(tunnel)

    def describe(name: str) -> Channel:
        readings, *figures = statistics[name]
        least, greatest, mean = (value if _is_known(value) else None for value in figures)
        return Channel(
            name=name,
            label=tunnel.label(name),
            header=tunnel.headers.get(name, name),
            unit=tunnel.unit(name),
            readings=readings,
            least=least,
            mean=mean,
            greatest=greatest,
        )

    listed: list[str | None] = [*CHANNELS, None]
    return sorted(map(describe, tunnel.columns), key=lambda c: listed.index(kind_of(c["name"])))
