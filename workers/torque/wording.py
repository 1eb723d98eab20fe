"""Puts the codes of a report into words."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from workers.ml.messages import Message
from workers.torque.report import EARLY_ROWS
from workers.torque.settings import METHODS

# Stored reports hold these codes and the names of their values, so neither may change.
METHOD_LABELS = METHODS | {
    "online-lssvr": "Online LS-SVR",
    "last-value": "Repeat the last value",
    "trls-svr-tuned": "TRLS-SVR (tuned)",
    "trls-svr-source": "TRLS-SVR (another tunnel's w0)",
    "online-svr": "Online SVR",
    "random-forest": "Random forest",
    "lstm": "LSTM",
    "svr": "SVR",
    "lasso": "Lasso",
}
PARAMETER_LABELS = {
    "fresh_rows": "Fresh rows, m_t",
    "eta": "Weight of the shared fit, η",
    "lam": "Pull of the modes together, λ",
}
_CORRELATED = (
    "It mirrors torque (a correlation of at least {correlation:.2f} once the main channels are "
    "allowed for), as a motor's load or a figure computed from torque would. If it is "
    "something else, map it to its channel"
)
_SENTENCES = {
    # Why a column is no input.
    "power": "Power is torque times speed, so it would give the answer away.",
    "torque": "It is another reading of torque, so it would give the answer away.",
    "motor_load": "The drive motors' load is the cutterhead's torque by another name.",
    "computed": "It is computed from torque, so it would give the answer away.",
    "position": "It tells where or when a row was logged, not how the machine was working.",
    "ground_class": "The ground is mapped after it is bored, so its class is not known in time.",
    "empty": "It has no readings while the machine is boring.",
    "constant": "It never changes while the machine is boring.",
    "counter": "It only ever counts one way, so it tells where a row was logged.",
    "copy": _CORRELATED + ".",
    "suspect": _CORRELATED + ", or name it as an input.",
    "joint": "Together with other columns it gives torque away, as a term of a sum or ratio would.",
    "too_few_rows": "There are too few rows to tell whether it is computed from torque.",
    "weak": "It says less about torque than the {kept} inputs that were kept.",
    # What was taken from a source. `whole_model` and `backtest` have functions of their own.
    "law_alone": "Its law was used, which is all that it offers.",
    "other_machine": "Only its law was used, as its whole model does not suit this tunnel's log.",
    "bettered": "It was not used, as another model suits this tunnel better.",
    "no_w0": "It offers only its law, and TRLS-SVR needs the w0 that is in the whole model.",
    "no_shared_channel": "It shares none of thrust, advance speed and rpm with this tunnel.",
    "no_effect": "Its torque did not follow the channels that it shares with this tunnel.",
}


def worded(report: Mapping[str, Any]) -> dict[str, Any]:
    """A run's report as pages and the API show it."""
    transfer = report["transfer"]
    return {
        **report,
        "scores": _labelled(report["scores"]),
        "left_out": _explained(report["left_out"]),
        "transfer": transfer
        and transfer | {"sources": _explained(transfer["sources"]), "summary": _summary(transfer)},
    }


def worded_study(report: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **report,
        "scores": _labelled(report["scores"]),
        "sections": [each | {"scores": _labelled(each["scores"])} for each in report["sections"]],
        "sweeps": [s | {"label": PARAMETER_LABELS[s["parameter"]]} for s in report["sweeps"]],
    }


def sentence(message: Message | str) -> str:
    """Reports of format 1 hold the sentence itself."""
    if isinstance(message, str):
        return message
    if message["code"] == "backtest":
        return _backtest(**message["values"])
    if message["code"] == "whole_model":
        return _whole_model(**message["values"])
    return _SENTENCES[message["code"]].format(**message["values"])


def _labelled(scores: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"label": METHOD_LABELS[each["method"]]} for each in scores]


def _explained(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"reason": sentence(each["reason"])} for each in entries]


def _summary(transfer: Mapping[str, Any]) -> str:
    """What the sources were worth, in one statement."""
    early = [point for point in transfer["curve"] if point["rows"] <= EARLY_ROWS]
    if not early:
        return "There are too few rows yet to measure what the sources save."
    without, given = (fmean(point[key] for point in early) for key in ("without", "with"))
    errors = f"{given:,.1f} kN·m with them and {without:,.1f} without"
    if not transfer["helped"]:
        verdict = "cost a little" if given > 1.005 * without else "made no clear difference"
        return f"At the start of this drive the sources {verdict}: the mean error was {errors}."
    gone_by, longest = transfer.get("gone_by"), transfer["curve"][-1]["rows"]
    lasting = (
        f"The gain was gone once the tunnel had {gone_by:,} rows of its own."
        if gone_by
        else f"That was measured with up to {longest:,} rows of the tunnel's own."
        if longest <= EARLY_ROWS or "gone_by" not in transfer
        else f"There was still a gain when the tunnel had {longest:,} rows of its own."
    )
    return (
        f"At the start of this drive the sources saved {without - given:,.1f} kN·m, or "
        f"{100 * (1 - given / without):.0f} %: the mean error was {errors}. {lasting}"
    )


def _whole_model(inputs: int, missing: list[str], rescaled: list[str]) -> str:
    words = f"Its whole model was used, with {inputs - len(missing)} of its {inputs} inputs."
    if missing:
        words += f" Estimated from the others: {', '.join(missing)}."
    if rescaled:
        words += f" Brought to its scale: {', '.join(rescaled)}."
    return words


def _backtest(
    rows: int,
    error_ratio: float,
    block_rows: int,
    source_diameter: float | None,
    diameter: float | None,
) -> str:
    """Of runs that ranked their sources by odds."""
    change = abs(round(100 * (error_ratio - 1)))
    direction = "less" if error_ratio < 1 else "more"
    outcome = f"{change} % {direction} error than" if change else "as much error as"
    words = (
        f"On the latest {rows} rows of this tunnel's history, its law had {outcome} one learnt "
        "from nothing."
    )
    if block_rows > 1:
        words += f" It fits best with its rows averaged {block_rows} at a time."
    if source_diameter and diameter:
        words += f" Its machine is {source_diameter:g} m across, and this one {diameter:g} m."
    return words
