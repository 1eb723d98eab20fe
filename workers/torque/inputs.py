"""Which columns a model may use, and why the others are left out."""

import numpy as np

from projects.columns import Columns, Floats, Mask
from projects.errors import Refusal
from workers.torque.report import LeftOut
from workers.torque.signals import MAIN_KINDS

MOST_INPUTS = 40
JUDGED_ROWS = 20_000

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
    reasons = {name: _objection(history[name], kind[name], name in kinds) for name in history}
    main = [name for name in history if kind[name] in MAIN_KINDS and not reasons[name]]
    others = [name for name in names if name not in main and not reasons[name]]
    changes, levels = _kinship(history, others, main)
    mirrors = _mirrors(changes, levels, {kind[name] for name in main}, len(history["torque"]))
    for name, in_changes, in_levels, mirror in zip(others, changes, levels, mirrors, strict=True):
        if mirror and name not in kinds:
            reasons[name] = (
                f"It mirrors torque (correlation {max(in_changes, in_levels):.2f} once the main "
                "channels are allowed for), as a motor's load or a figure computed from torque "
                "would. If it is something else, map it to its channel."
            )
    ranked = [others[place] for place in np.argsort(-changes, kind="stable")]
    room = MOST_INPUTS - sum(name in names for name in main)
    for name in [name for name in ranked if not reasons[name]][max(room, 0) :]:
        reasons[name] = f"It says less about torque than the {MOST_INPUTS} inputs that were kept."
    return (
        [name for name in names if not reasons[name]],
        [LeftOut(name=name, reason=reason) for name in names if (reason := reasons[name])],
    )


def _objection(values: Floats, kind: str, recognised: bool) -> str | None:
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


def _mirrors(changes: Floats, levels: Floats, main_kinds: set[str], rows: int) -> Mask:
    """Which correlations are too close for a channel that is not made from torque."""
    # Thrust or advance, if nothing marks it as such, follows torque closely and honestly.
    if "thrust" not in main_kinds or not main_kinds & {"advance_speed", "penetration"}:
        return changes > 0.93
    return (changes > 0.8) | ((changes > 0.52 + 2 / np.sqrt(rows)) & (levels > 0.7))


def _kinship(history: Columns, names: list[str], main: list[str]) -> tuple[Floats, Floats]:
    """How closely each column follows torque given the main channels: in changes, and in levels.

    These are partial correlations of logarithms, so that torque times rpm or over penetration is
    found as surely as torque itself.
    """
    logs = np.column_stack([_logarithm(history[name]) for name in [*main, "torque", *names]])

    def partial(values: Floats) -> Floats:
        given = np.column_stack([np.ones(len(values)), values[:, : len(main)]])
        rest = values[:, len(main) :]
        rest = rest - given @ np.linalg.lstsq(given, rest)[0]
        sizes = np.linalg.norm(rest, axis=0) + 1e-9
        return np.abs(rest[:, 0] @ rest[:, 1:]) / (sizes[0] * sizes[1:])

    def changes(rows: int, late: int) -> Floats:
        steps = logs[rows:] - logs[:-rows]
        limit = np.quantile(np.abs(steps), 0.95, axis=0)
        steps = np.clip(steps, -limit, limit)
        steps[:, len(main) + 1 :] = np.roll(steps[:, len(main) + 1 :], -late, axis=0)
        return partial(steps)

    if len(logs) < len(main) + 12:  # so few rows fit anything
        return np.zeros(len(names)), np.zeros(len(names))
    # A reading may be smoothed, or logged a row late, and still be torque.
    views = [changes(1, 0), changes(1, 1), changes(min(10, 1 + len(logs) // 50), 0)]
    return np.max(views, axis=0), partial(logs)


def _logarithm(values: Floats) -> Floats:
    """Nearly the logarithm for a positive channel, and defined for any other."""
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    return np.arcsinh(values / (0.1 * np.quantile(np.abs(values), 0.75) + 1e-12))
