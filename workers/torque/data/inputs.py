"""Which columns a model may use, and why the others are left out."""

import numpy as np

from projects.columns import Columns, Floats
from projects.errors import Refusal
from workers.torque.data.leaks import enough_rows, torque_correlation
from workers.torque.ensemble.features import MAIN_KINDS
from workers.torque.report import LeftOut

MOST_INPUTS = 40
SELECTION_ROWS = 20_000
# Correlations with torque, given the main channels. Leaving out an honest column costs a little
# accuracy, and taking in a leak makes every score false, so the first bar is low.
_SUSPECT = 0.25
_COPY = 0.7  # left out even if the user names it
# Thrust or advance, if nothing marks it as such, follows torque closely and honestly.
_CLOSER_THAN_A_MAIN_CHANNEL = 0.9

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
    kind = {name: kinds.get(name, name) for name in history}
    reasons = {name: _exclusion(history[name], kind[name], name in kinds) for name in history}
    main = [name for name in history if kind[name] in MAIN_KINDS and not reasons[name]]
    others = [name for name in names if name not in main and not reasons[name]]
    correlations = torque_correlation(
        [history[n] for n in main], history["torque"], [history[n] for n in others]
    )
    threshold = _threshold({kind[name] for name in main}, named=bool(wanted))
    for name, close in zip(others, correlations, strict=True):
        if name not in kinds and close > threshold:
            reasons[name] = _mirrors(close)
        elif (
            name not in kinds and not wanted and not enough_rows(len(history["torque"]), len(main))
        ):
            reasons[name] = "There are too few rows to tell whether it is computed from torque."
    ranked = [others[place] for place in np.argsort(-correlations, kind="stable")]
    room = MOST_INPUTS - sum(name in names for name in main)
    for name in [name for name in ranked if not reasons[name]][max(room, 0) :]:
        reasons[name] = f"It says less about torque than the {MOST_INPUTS} inputs that were kept."
    return (
        [name for name in names if not reasons[name]],
        [LeftOut(name=name, reason=reason) for name in names if (reason := reasons[name])],
    )


def _exclusion(values: Floats, kind: str, recognised: bool) -> str | None:
    if kind in BARRED_KINDS:
        return BARRED_KINDS[kind]
    steps = np.diff(values[~np.isnan(values)])
    if np.isnan(values).all():
        return "It has no readings while the machine is boring."
    # A main channel that has yet to move still counts: the angle comes from rpm.
    if not steps.any() and not (kind in MAIN_KINDS and np.nanmax(values) > 0):
        return "It never changes while the machine is boring."
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    if not recognised and one_way == np.count_nonzero(steps) >= 100:
        return "It only ever counts one way, so it tells where a row was logged."
    return None


def _threshold(main_kinds: set[str], named: bool) -> float:
    """The closest that a column of unknown kind may follow torque."""
    if "thrust" not in main_kinds or not main_kinds & {"advance_speed", "penetration"}:
        return _CLOSER_THAN_A_MAIN_CHANNEL
    return _COPY if named else _SUSPECT


def _mirrors(closeness: float) -> str:
    remedy = "map it to its channel" + (", or name it as an input" if closeness <= _COPY else "")
    return (
        f"It mirrors torque (a correlation of at least {closeness:.2f} once the main channels are "
        "allowed for), as a motor's load or a figure computed from torque would. If it is "
        f"something else, {remedy}."
    )
