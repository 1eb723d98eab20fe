"""How a report stores a finding, to be put into a sentence when it is read."""

from typing import Any, TypedDict


class Message(TypedDict):
    code: str
    values: dict[str, Any]


def message(code: str, **values: Any) -> Message:
    return Message(code=code, values=values)
