"""What raises an alert: the latest rows, and what the live models make of them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from django.db import transaction

from projects import alerts
from projects.columns import Columns, Floats, Mask, column, length
from projects.drive import cycles
from projects.drive.boring import boring
from projects.errors import Refusal
from projects.ground import Ground
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Alert, Summary, Task, Tunnel
from workers.serving import live, predictions

NEAR_LIMIT = 0.9
# The chance of passing the limit at which an episode begins, and below which it ends.
LIKELY, UNLIKELY = 0.3, 0.05
# An episode ends after this long, or this many untimed rows, without its cause.
CALM_SECONDS, CALM_ROWS = 600, 30
# Older rows are history. They show the drive's last state, and are mailed to nobody.
FRESH_SECONDS = 6 * 3600
_ROWS = 10_000

Kind = Alert.Kind


class Finding(NamedTuple):
    kind: str
    cause: str
    begins: str | None  # the message, if this is enough to open an episode
    lasts: bool


def check(tunnel: Tunnel, summary: Summary) -> None:
    thresholds = [t for t in tunnel.thresholds.all() if t.column in tunnel.columns]
    names = {*cycles.NEEDED, *(threshold.column for threshold in thresholds)}
    rows = store.tail(tunnel, names.intersection(tunnel.columns), _ROWS)
    if not length(rows):
        return
    fed = tunnel.fed_at.timestamp() if tunnel.fed_at else -np.inf
    moments = np.nan_to_num(column(rows, "time"), nan=fed)
    fresh = moments > time.time() - FRESH_SECONDS
    watched = summary.watched_position
    new = fresh & (
        rows[POSITION] >= (rows[POSITION][-1] if watched is None else np.nextafter(watched, np.inf))
    )
    findings = [*_torque_model(tunnel), *_ground_model(tunnel, summary)]
    bored = boring(rows)
    if limit := tunnel.machine and tunnel.machine.max_torque:
        torque = np.abs(column(rows, "torque"))
        worst, lasts = _passing(torque - NEAR_LIMIT * limit, bored, new, rows)
        text = worst is not None and (
            f"Torque reached {torque[worst]:,.0f} kN·m, {torque[worst] / limit:.0%} of the "
            f"machine's limit{_where(rows, worst)}."
        )
        findings.append(Finding(Kind.NEAR_LIMIT, "", text or None, lasts))
    for threshold in thresholds:
        values = rows[threshold.column]
        above, below = np.array([threshold.above, threshold.below], dtype=float)
        counted = bored if threshold.while_boring else np.ones_like(bored)
        worst, lasts = _passing(np.fmax(values - above, below - values), counted, new, rows)
        text = (
            worst is not None and f"{threshold}: it read {values[worst]:,.6g}{_where(rows, worst)}."
        )
        findings.append(Finding(Kind.THRESHOLD, str(threshold.pk), text or None, lasts))
    silent = time.time() - fed > 60 * tunnel.silence_minutes
    findings.append(Finding(Kind.SILENCE, "", None, silent))

    with transaction.atomic():
        for kind, cause, message, _ in findings:
            if message:
                alerts.begin(tunnel, kind, cause, message, mail=bool(fresh[-1]))
        alerts.end_others(tunnel, {(f.kind, f.cause) for f in findings if f.lasts})
        summary.watched_position = float(rows[POSITION][-1])
        summary.save(update_fields=["watched_position", "ground_ahead"])


def _passing(excess: Floats, counted: Mask, new: Mask, rows: Columns) -> tuple[int | None, bool]:
    """The worst of the new and the latest rows over a limit, and whether any of the latest is."""
    at = np.flatnonzero(counted & ~np.isnan(excess))
    if not len(at):
        return None, True
    moments = column(rows, "time")[at]
    latest = at[-CALM_ROWS:] if np.isnan(moments[-1]) else at[moments >= moments[-1] - CALM_SECONDS]
    seen = np.union1d(latest, at[new[at]])
    worst = int(seen[excess[seen].argmax()])
    return worst if excess[worst] > 0 else None, bool((excess[latest] > 0).any())


def _where(rows: Columns, row: int) -> str:
    ring, chainage = column(rows, "ring")[row], column(rows, "chainage")[row]
    if not np.isnan(ring):
        return f", in ring {ring:.10g}"
    return "" if np.isnan(chainage) else f", at chainage {chainage:,.1f} m"


def _torque_model(tunnel: Tunnel) -> Iterator[Finding]:
    with suppress(Refusal):
        model = live.model_of(tunnel, Task.TORQUE)[1]
        if now := model.departure():
            higher = now["measured"] > now["expected"]
            text = (
                f"Torque has stayed at about {now['measured']:,.0f} kN·m, where the same thrust "
                f"and speeds took {now['expected']:,.0f} before. Look for "
                + ("clogging, wear or harder ground." if higher else "softer ground or a void.")
            )
            yield Finding(Kind.DEPARTURE, "", text, True)
        if limit := tunnel.machine and tunnel.machine.max_torque:
            chance = float(np.fmax.reduce(model.forecast(limit)["over_limit"], initial=0))
            text = f"Torque has a {chance:.0%} chance of passing {limit:,.0f} kN·m shortly."
            yield Finding(Kind.FORECAST, "", text if chance >= LIKELY else None, chance >= UNLIKELY)


def _ground_model(tunnel: Tunnel, summary: Summary) -> Iterator[Finding]:
    summary.ground_ahead = predictions.ground_ahead_if_any(Ground(tunnel))
    for there in summary.ground_ahead[1:]:
        face = summary.ground_ahead[0]
        if there["label"] != face["label"]:
            text = (
                f"The ground is likely to change from {face['label']} to {there['label']} within "
                f"{there['ahead']} {there['unit']}{'s' * (there['ahead'] != 1)}."
            )
            yield Finding(Kind.GROUND, there["label"], None if there["unsure"] else text, True)
