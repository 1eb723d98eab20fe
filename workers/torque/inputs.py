"""Which columns a model may use, and why the others are left out."""

import numpy as np

from projects.columns import Columns
from projects.errors import Refusal
from workers.torque.report import LeftOut

_MOTORS = "The drive motors' load is the cutterhead's torque by another name."
_COMPUTED = "It is computed from torque, so it would give the answer away."
_POSITION = "It tells where or when a row was logged, not how the machine was working."
BARRED_KINDS = {
    "cutterhead_power": "Power is torque times speed, so it would give the answer away.",
    "torque": "It is another reading of torque, so it would give the answer away.",
    "motor_torque": _MOTORS,
    "motor_current": _MOTORS,
    "motor_power": _MOTORS,
    "specific_energy": _COMPUTED,
    "tpi": _COMPUTED,
    "torque_index": _COMPUTED,
    "time": _POSITION,
    "ring": _POSITION,
    "chainage": _POSITION,
    "counter": _POSITION,
    "ground_class": "The ground is mapped after it is bored, so its class is not known in time.",
}


def choose_inputs(
    history: Columns, kinds: dict[str, str], wanted: list[str] | None
) -> tuple[list[str], list[LeftOut]]:
    """Judge each column on the boring rows of the history alone."""
    if unknown := [name for name in wanted or [] if name not in history]:
        raise Refusal(f"This tunnel has no column {unknown[0]!r}. Choose from its own columns.")
    names = [name for name in dict.fromkeys(wanted or history) if name != "torque"]
    reasons = {name: _objection(history, name, kinds.get(name, name)) for name in names}
    return (
        [name for name in names if not reasons[name]],
        [LeftOut(name=name, reason=reason) for name, reason in reasons.items() if reason],
    )


def _objection(history: Columns, name: str, kind: str) -> str | None:
    if kind in BARRED_KINDS:
        return BARRED_KINDS[kind]
    values = history[name][~np.isnan(history[name])]
    if not len(values):
        return "It has no readings while the machine is boring."
    if np.ptp(values) == 0:
        return "It never changes while the machine is boring."
    return None
