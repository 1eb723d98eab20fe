"""The best earlier rings in ground that bored like the last. It is a record, and no experiment."""

from typing import TypedDict

import numpy as np

from projects.alerts import episodes
from projects.alerts.limits import Watch
from projects.columns import Columns, Mask, as_records, length, take
from projects.drive import site, stretches
from projects.errors import NotReady
from projects.ground_index import table
from projects.logs import store
from projects.models import Tunnel

SHOWN = 3
ALIKE = 0.1  # the share by which the ground index may differ
# A ring of which less is logged than this share of the usual says little of how it went.
_LEAST_LOGGED = 0.5
# Advance speed is penetration times rpm. Where it is further off than this, a reading is false.
_MOST_MISMATCH = 0.2
_MEANS = ("rpm", "advance_speed", "penetration", "thrust", "torque", "chamber_pressure")


class Ring(TypedDict):
    """Means over its boring rows. A cycle has no `ring`."""

    ring: float | None
    series: float | None
    chainage: float | None
    time: float | None
    index: float  # its ground index over the last ring's
    rpm: float | None
    advance_speed: float | None
    penetration: float | None
    thrust: float | None
    torque: float | None
    chamber_pressure: float | None
    energy_per_metre: float | None


class NextRing(TypedDict):
    unit: str  # "ring", "cycle" or "row"
    last: Ring
    ground_class: str | None  # as mapped at the last ring
    alike: int  # the earlier rings that bored like the last
    past_a_limit: int  # those of them that are left out for that
    fastest: list[Ring]
    least_energy: list[Ring]


def of(tunnel: Tunnel) -> NextRing:
    watch = Watch(tunnel)
    with store.snapshot(tunnel):
        if not len(index := table.of(tunnel)):
            raise NotReady("This needs a finished ring or cycle, with its torque or thrust.")
        rows, red = index.rows, _past_a_limit(watch, index.rows)
    classes = watch.ground.mapped(stretches.middles(rows))
    shown = {name: rows[f"{name}_mean"] for name in _MEANS} | {
        **{name: rows[name] for name in ("ring", "series", "energy_per_metre")},
        "chainage": rows["end_chainage"],
        "time": rows["end_time"],
        "index": rows["resistance"] / rows["resistance"][-1],
    }
    speed = shown["advance_speed"]
    shown["advance_speed"] = np.where(np.isnan(speed), shown["penetration"] * shown["rpm"], speed)
    alike = (np.abs(shown["index"] - 1) <= ALIKE) & ~_cut_short(rows)
    alike &= (classes == classes[-1]) | (classes < 0) | (classes[-1] < 0)
    alike &= ~(np.abs(shown["penetration"] * shown["rpm"] - speed) > _MOST_MISMATCH * speed)
    alike[-1] = False

    def best(name: str, sign: int) -> list[Ring]:
        at = np.flatnonzero(alike & ~red & (shown[name] > 0))
        return as_records(
            take(shown, at[np.argsort(sign * shown[name][at], kind="stable")[:SHOWN]])
        )

    return NextRing(
        unit=index.unit,
        last=as_records(take(shown, slice(-1, None)))[0],
        ground_class=watch.ground.classes[classes[-1]] if classes[-1] >= 0 else None,
        alike=int(alike.sum()),
        past_a_limit=int((alike & red).sum()),
        fastest=best("advance_speed", -1),
        least_energy=best("energy_per_metre", 1),
    )


def _cut_short(rows: Columns) -> Mask:
    """By the metres that its boring rows add up to. One with a single row is whole."""
    metres = rows["by_speed"]
    usual = np.median(metres[metres > 0]) if (metres > 0).any() else 0
    return (metres < _LEAST_LOGGED * usual) & (rows["rows"] > 1)


def _past_a_limit(watch: Watch, rows: Columns) -> Mask:
    """A red limit, which the machine's maximum torque is, or its maximum thrust."""
    red = rows["thrust_mean"] > site.specification(watch.tunnel).max_thrust
    for limit, _, pieces in episodes.find(watch):
        if length(pieces := take(pieces, limit.levels(pieces["worst"]))):
            begun = np.sort(pieces["first"]).searchsorted(rows["last_position"], "right")
            red |= begun > np.sort(pieces["last"]).searchsorted(rows["first_position"])
    return red
