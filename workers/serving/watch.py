"""What the live models make of the latest rows, as warnings."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from projects.alerts import warnings
from projects.alerts.warnings import Finding
from projects.drive.ground_ahead import Ahead
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Alert, Summary, Task, Tunnel
from workers.serving import live, predictions

# The chance of passing the limit at which a warning begins, and below which it ends.
LIKELY, UNLIKELY = 0.3, 0.05

Kind = Alert.Kind


def check(tunnel: Tunnel, summary: Summary) -> None:
    findings = [*_torque_model(tunnel), *_ground_model(tunnel, summary), warnings.silence(tunnel)]
    warnings.update(tunnel, findings)
    summary.save(update_fields=["ground_ahead"])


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
    # One finding for each class: where it is first sure, or else first likely.
    firsts: dict[str, Ahead] = {}
    for there in sorted(summary.ground_ahead[1:], key=lambda each: each["unsure"]):
        firsts.setdefault(there["label"], there)
    for there in firsts.values():
        face = summary.ground_ahead[0]
        if there["label"] != face["label"]:
            text = (
                f"The ground is likely to change from {face['label']} to {there['label']} within "
                f"{there['ahead']} {there['unit']}{'s' * (there['ahead'] != 1)}."
            )
            yield Finding(Kind.GROUND, there["label"], None if there["unsure"] else text, True)
