"""Puts the codes of a report into words."""

from collections.abc import Mapping
from typing import Any

from workers.ml.messages import Message
from workers.torque.settings import METHODS

# Stored reports hold these codes and the names of their values, so neither may change.
METHOD_LABELS = METHODS | {
    "online-lssvr": "Online LS-SVR",
    "last-value": "Repeat the last value",
    "trls-svr-tuned": "TRLS-SVR (tuned)",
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
    # Why a source has no weight. One that was tried has the code `backtest`.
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
        "transfer": transfer and transfer | {"sources": _explained(transfer["sources"])},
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
    return _SENTENCES[message["code"]].format(**message["values"])


def _labelled(scores: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"label": METHOD_LABELS[each["method"]]} for each in scores]


def _explained(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"reason": sentence(each["reason"])} for each in entries]


def _backtest(
    rows: int,
    error_ratio: float,
    block_rows: int,
    source_diameter: float | None,
    diameter: float | None,
) -> str:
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
