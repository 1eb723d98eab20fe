"""Which columns a model may use, and why the others are left out."""

import numpy as np

from projects.columns import Columns, Floats
from projects.errors import Refusal
from workers.ml.messages import Message, message
from workers.torque.data.leaks import enough_rows, joint_leak, torque_correlation
from workers.torque.data.rows import MAIN_KINDS
from workers.torque.report import LeftOut

MOST_INPUTS = 40
SELECTION_ROWS = 20_000
# Correlations with torque, given the main channels. Leaving out an honest column costs a little
# accuracy, and taking in a leak makes every score false, so the first bar is low.
_SUSPECT = 0.25
_COPY = 0.7  # left out even if the user names it
# Thrust or advance, if nothing marks it as such, follows torque closely and honestly.
_CLOSER_THAN_A_MAIN_CHANNEL = 0.9
# For each of those bars, that for columns together, which honestly explain more than one does.
_JOINT = {_SUSPECT: 0.65, _COPY: 0.8, _CLOSER_THAN_A_MAIN_CHANNEL: 0.97}

# By kind, the code of the reason.
BARRED_KINDS = {
    "cutterhead_power": "power",
    "torque": "torque",
    "ground_class": "ground_class",
    **dict.fromkeys(("motor_torque", "motor_current", "motor_power"), "motor_load"),
    **dict.fromkeys(("specific_energy", "tpi", "torque_index"), "computed"),
    **dict.fromkeys(("time", "ring", "chainage", "counter"), "position"),
}
# The reasons that do not keep a source's model from reading a column.
HARMLESS = ("weak", "constant", "too_few_rows")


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
    too_few = not wanted and not enough_rows(len(history["torque"]), len(main))
    for name, correlation in zip(others, correlations.tolist(), strict=True):
        if name not in kinds and correlation > threshold:
            code = "copy" if correlation > _COPY else "suspect"
            reasons[name] = message(code, correlation=correlation)
        elif name not in kinds and too_few:
            reasons[name] = message("too_few_rows")
    ranked = [others[place] for place in np.argsort(-correlations, kind="stable")]
    room = max(MOST_INPUTS - sum(name in names for name in main), 0)
    # A column that is left out makes room for another, which is then tested with the rest.
    while leak := _leaking(
        history, kinds, main, [n for n in ranked if not reasons[n]][:room], _JOINT[threshold]
    ):
        reasons |= dict.fromkeys(leak, message("joint"))
    for name in [name for name in ranked if not reasons[name]][room:]:
        reasons[name] = message("weak", kept=MOST_INPUTS)
    return (
        [name for name in names if not reasons[name]],
        [LeftOut(name=name, reason=reason) for name in names if (reason := reasons[name])],
    )


def _leaking(
    history: Columns, kinds: dict[str, str], main: list[str], chosen: list[str], bar: float
) -> list[str]:
    """Those chosen columns of unknown kind that give torque away between them."""
    unknown = [name for name in chosen if name not in kinds]
    known = [history[name] for name in main + chosen if name not in unknown]
    places = joint_leak(known, history["torque"], [history[name] for name in unknown], bar)
    return [unknown[place] for place in places]


def _exclusion(values: Floats, kind: str, recognised: bool) -> Message | None:
    if kind in BARRED_KINDS:
        return message(BARRED_KINDS[kind])
    steps = np.diff(values[~np.isnan(values)])
    if np.isnan(values).all():
        return message("empty")
    # A main channel that has yet to move still counts: the angle comes from rpm.
    if not steps.any() and not (kind in MAIN_KINDS and np.nanmax(values) > 0):
        return message("constant")
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    if not recognised and one_way == np.count_nonzero(steps) >= 100:
        return message("counter")
    return None


def _threshold(main_kinds: set[str], named: bool) -> float:
    """The closest that a column of unknown kind may follow torque."""
    if "thrust" not in main_kinds or not main_kinds & {"advance_speed", "penetration"}:
        return _CLOSER_THAN_A_MAIN_CHANNEL
    return _COPY if named else _SUSPECT
