"""What an alert says of its episodes."""

import math
from typing import Any

import numpy as np

from projects.alerts.limits import Limit
from projects.columns import Columns, as_records, length, take
from projects.drive.indices import NEAR_LIMIT
from projects.models import Alert

_LISTED = 20
_SHOWN = ("start", "end", "ring", "chainage", "seconds", "worst")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 300 else hours_and_minutes(seconds / 60)


def hours_and_minutes(minutes: float) -> str:
    hours, rest = divmod(round(minutes), 60)
    return f"{hours:,} h {rest:02} min" if hours else f"{rest} min"


def reading(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def listed(limit: Limit, episodes: Columns) -> list[dict[str, Any]]:
    """The worst, in drive order."""
    worst = np.argsort(-limit.excess(episodes["worst"]), kind="stable")[:_LISTED]
    return as_records(take({name: episodes[name] for name in _SHOWN}, np.sort(worst)))


def place(limit: Limit, episode: dict[str, Any]) -> str:
    tunnel = limit.watch.tunnel
    ring, chainage, start, seconds = (episode[n] for n in ("ring", "chainage", "start", "seconds"))
    parts = (
        ring is not None and f"in ring {ring:.10g}",
        ring is None and chainage is not None and f"at chainage {chainage:,.1f} m",
        start is not None and f"from {tunnel.place('time', start)}",
        seconds and f"for {duration(seconds)}",
    )
    return "".join(f", {part}" for part in parts if part)


def sentence(limit: Limit, episode: dict[str, Any]) -> str:
    worst, unit = episode["worst"], limit.watch.tunnel.unit(limit.column)
    value = f"{reading(worst)} {unit}".strip()
    if limit.kind == Alert.Kind.NEAR_LIMIT:
        share = worst * NEAR_LIMIT / limit.above
        said = f"Torque reached {value}, {share:.0%} of the machine's limit"
    elif limit.kind == Alert.Kind.WEAK_GROUND:
        said = f"The ground was unusually weak, with {worst:.0%} of its recent resistance"
    else:
        high = worst > limit.above
        verb = "was" if limit.typed.figure else "reached" if high else "fell to"
        bound = f"{limit.above if high else limit.below:,.10g}"
        said = (
            f"{limit.typed.subject} {verb} {value}, {'above' if high else 'below'} its "
            f"{limit.typed.level} limit of {bound}"
        )
    return f"{said}{place(limit, episode)}."


def message(limit: Limit, episodes: Columns) -> str:
    [worst] = as_records(take(episodes, np.array([limit.excess(episodes["worst"]).argmax()])))
    if (count := length(episodes)) == 1:
        return sentence(limit, worst)
    total = float(np.nansum(episodes["seconds"]))
    in_all = f", of {duration(total)} in all" if total and math.isfinite(total) else ""
    weak = limit.kind == Alert.Kind.WEAK_GROUND
    things = "rings" if limit.typed.figure and not weak else "episodes"
    return f"{sentence(limit, worst)} That is the worst of {count:,} {things}{in_all}."


def withdrawal(limit: Limit) -> str:
    subject = "weak ground" if limit.kind == Alert.Kind.WEAK_GROUND else limit.typed.subject
    return (
        f"This alert on {subject} is withdrawn. The rows or the limit have been "
        "changed, and no longer show it."
    )
