"""Weighing each metre by how slow its ground is, so that the finish date knows of what is ahead."""

import numpy as np

from projects.columns import Floats
from projects.drive.account import Account
from projects.ground import Ground
from projects.models import Tunnel
from projects.planning import profiles
from projects.planning.experience import key


def weighed(tunnel: Tunnel, account: Account, before: float) -> tuple[Floats, float] | None:
    """The account's curve and what is left, in the days that the adopted plan allows for them.

    `before` is the metres before the logs. Bored ground counts as mapped, or else as planned.
    None if no plan is adopted, or if it has one rate for all its ground.
    """
    adopted = tunnel.plans.filter(adopted__isnull=False).values_list("adopted", flat=True).first()
    if not (adopted and tunnel.length and len({*adopted["days_per_metre"].values()}) > 1):
        return None
    pace = {key(name): days for name, days in adopted["days_per_metre"].items()}
    edges = profiles.edges(adopted["profile"])
    paces = [pace[key(each["ground_class"])] for each in adopted["profile"]]
    allowed = np.r_[0, (np.diff(edges) * paces).cumsum()]

    def planned(metres: Floats) -> Floats:
        beyond = metres - metres.clip(0, edges[-1])
        return np.asarray(np.interp(metres, edges, allowed) + beyond * allowed[-1] / edges[-1])

    ground, along = Ground(tunnel), np.r_[0, account.along]
    of_class = np.array([*(pace.get(key(name), np.nan) for name in ground.classes), np.nan])
    # Each stretch has two legs: the one that leads to it, and its own.
    mapped = of_class[ground.mapped(account.places)].repeat(2) * np.diff(along)
    days = np.where(np.isnan(mapped), np.diff(planned(before + along)), mapped)
    left = np.diff(planned(np.array([before + along[-1], tunnel.length])))
    return np.interp(account.curve[1], along, np.r_[0, days.cumsum()]), float(left[0])
