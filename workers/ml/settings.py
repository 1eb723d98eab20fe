"""Declaring a run's settings once. The form, the API and the checks are all made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from types import UnionType
from typing import Any, get_args, get_origin

from projects.errors import Refusal


@dataclass(frozen=True)
class Setting:
    label: str
    help: str = ""
    bounds: tuple[float, float] | None = None
    choices: Mapping[str, str] | None = None
    # Its choices are the tunnel's columns.
    of_columns: bool = False
    # These follow from the field: its default, the type of a value, and whether it is a list.
    default: Any = None
    type: Any = None
    many: bool = False

    def check(self, name: str, value: Any) -> None:
        for one in [] if value is None else value if self.many else [value]:
            if self.choices and one not in self.choices:
                raise Refusal(f"{name} cannot be {one!r}. Choose from {', '.join(self.choices)}.")
            if self.bounds and not self.bounds[0] <= one <= self.bounds[1]:
                raise Refusal("{} must be from {} to {}.".format(name, *self.bounds))


def setting[T](default: T, label: str, help: str = "", **limits: Any) -> T:
    """A field of a dataclass of settings. `limits` are those of `Setting`."""
    return field(default=default, metadata={"setting": Setting(label, help, **limits)})


def seed() -> int:
    return setting(0, "Seed", bounds=(0, 2**30 - 1))


def declared(settings: Any) -> dict[str, Setting]:
    found = {}
    for each in fields(settings):
        kind = get_args(each.type)[0] if isinstance(each.type, UnionType) else each.type
        many = get_origin(kind) is list
        one = get_args(kind)[0] if many else kind
        found[each.name] = replace(
            each.metadata["setting"], default=each.default, type=one, many=many
        )
    return found
