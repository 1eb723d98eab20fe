"""A plan's figures, as its page and its call show them."""

from dataclasses import replace
from datetime import date
from typing import TypedDict

import numpy as np

from projects.drive import finish, site
from projects.drive.calendar import Schedule
from projects.drive.indices import Specification
from projects.errors import Refusal
from projects.ground import Ground, Source
from projects.models import Order, Plan, Tunnel
from projects.planning import estimate, profiles, sources
from projects.planning.estimate import InClass, Range
from projects.planning.profiles import Section

MOST_PLANS = 20


class Dates(TypedDict):
    """`likely` is the mean of the simulated drives, and the others hold 80 % of them."""

    soonest: date
    likely: date
    latest: date


class Figures(TypedDict):
    """What the sources or the machine's specification cannot give is None."""

    profile: list[Section]
    classes: list[InClass]
    boring_hours: Range | None
    working_days: Range | None
    finish: Dates | None
    energy: float | None  # kWh at the cutterhead
    # The shares of the length in which a ring's mean is over 90 % of the machine's maximum.
    near_torque_limit: float | None
    near_thrust_limit: float | None
    untested: bool  # some figures are scaled from another diameter
    notes: list[str]


def check(plan: Plan) -> None:
    if plan.machine and plan.machine.project_id != plan.tunnel.project_id:
        raise Refusal("The machine belongs to another project.")
    if plan.tunnel.plans.exclude(pk=plan.pk).count() >= MOST_PLANS:
        raise Refusal(f"A tunnel may have {MOST_PLANS} plans.")
    plan.sources, plan.knowledge = sorted({*plan.sources}), sorted({*plan.knowledge})
    if not 0 < len(plan.sources) + len(plan.knowledge) <= sources.MOST_SOURCES:
        raise Refusal(f"Choose from 1 to {sources.MOST_SOURCES} earlier drives to learn from.")
    profiles.check(plan.profile, plan.length)
    figures(plan)


def schedule(plan: Plan) -> Schedule:
    """With the tunnel's holidays."""
    return replace(site.schedule(plan.tunnel), weekdays=plan.working_days)


def days_reached(plan: Plan, working_days: list[float]) -> list[date]:
    """The date on which each of these numbers of working days is over."""
    worked = schedule(plan)
    start = worked.calendar.start_of(plan.start)
    moments = finish.moments_after(start, np.array(working_days), worked)
    return [worked.calendar.day_of(max(moment - 1, start)) for moment in moments.tolist()]


def figures(plan: Plan) -> Figures:
    profile = profiles.whole(plan.profile, plan.length, plan.tunnel.ground_scheme)
    drives, machine = sources.of(plan), Specification.of(plan.bored_by)
    found = estimate.estimate(profiles.by_class(profile), drives, machine, plan.utilisation)
    classes, days, dates = found.classes, None, None
    if found.working is not None:
        if (days := estimate.range_of(found.working))["high"] > finish.LONGEST_DAYS:
            raise Refusal("At these drives' rates it would take over 50 years. Check the length.")
        soonest, likely, latest = days_reached(plan, [days["low"], days["mean"], days["high"]])
        dates = Dates(soonest=soonest, likely=likely, latest=latest)

    def total(of_classes: list[float | None], per: float = 1) -> float | None:
        pairs = zip(of_classes, classes, strict=True)
        known = [value * each["metres"] / per for value, each in pairs if value is not None]
        return sum(known) if len(known) == len(classes) else None

    length = sum(each["metres"] for each in classes)
    energies = [each["energy_per_metre"] for each in classes]
    return Figures(
        profile=profile,
        classes=classes,
        boring_hours=None if found.boring is None else estimate.range_of(found.boring * 24),
        working_days=days,
        finish=dates,
        energy=total([each["mean"] if each else None for each in energies]),
        near_torque_limit=total([each["near_torque_limit"] for each in classes], length),
        near_thrust_limit=total([each["near_thrust_limit"] for each in classes], length),
        untested=any(drive["scaled_from"] for each in classes for drive in each["basis"]),
        notes=_notes(plan, found, drives, machine),
    )


def _notes(
    plan: Plan, found: estimate.Estimate, drives: list[estimate.Source], machine: Specification
) -> list[str]:
    notes = []
    if unknown := [
        c["ground_class"] or "this ground" for c in found.classes if not c["working_days"]
    ]:
        lack = "advance speed" if plan.utilisation else f"{finish.FEWEST_DAYS} days of timed logs"
        advice = "" if found.boring is None else " Give a utilisation to get one."
        notes.append(
            f"There is no duration, as no drive has {lack} in {', '.join(unknown)}.{advice}"
        )
    elif plan.utilisation:
        notes.append("The range takes your utilisation as certain. Real stops will widen it.")
    if scaled := {b["scaled_from"] for c in found.classes for b in c["basis"] if b["scaled_from"]}:
        sizes = " and ".join(f"{size:g}" for size in sorted(scaled))
        notes.append(
            f"Untested: figures are scaled from {sizes} m to {machine.diameter:g} m by physics "
            "alone. No data has tested that, and the ranges do not include its error."
        )
    if not (machine.diameter > 0 and all(drive.diameter for drive in drives)):
        notes.append("A machine with no diameter given is taken to be of the same size.")
    return notes


def design_profile(tunnel: Tunnel, length: float | None) -> list[Section]:
    """The tunnel's design intervals by chainage, from its launch or else their lowest chainage."""
    ground = Ground(tunnel)
    design = [i for i in ground.intervals if (i.source, i.axis) == (Source.DESIGN, "chainage")]
    if len(borders := np.unique([(each.start, each.end) for each in design])) < 2:
        return []
    falls, launch = tunnel.order == Order.FALLING_CHAINAGE, tunnel.start_chainage
    if launch is not None:
        falls = falls or launch > borders[[0, -1]].mean()
        ahead: np.ndarray = borders < launch if falls else borders > launch
        borders = np.unique(np.r_[launch, borders[ahead]])
    borders = borders[:: -1 if falls else 1]
    classes = ground.design({"chainage": (borders[:-1] + borders[1:]) / 2})
    names = np.array([*ground.classes, ""])[classes].tolist()
    metres = np.diff(np.abs(borders - borders[0]).clip(max=length or np.inf)).tolist()
    found = profiles.joined(list(zip(names, metres, strict=True)))
    return [each for each in found if each["metres"] >= 0.01]
