"""What a new tunnel takes from the one that it is like. Its models come by `workers.runs.like`."""

from typing import Any

from django.db import transaction

from projects import changes
from projects.errors import Refusal
from projects.models import Tunnel, User
from projects.second_bore import first_bore, take_profile

# What belongs to the machine and its logger. Lengths, dates and the launch belong to the drive.
_SETTINGS = (
    *("machine", "time_zone", "daylight_saving", "ground_scheme", "day_starts", "shifts_a_day"),
    *("working_days", "ring_length", "lining_diameter", "silence_minutes"),
    *("mapping", "answers", "state_column", "tags", "ring_columns"),
)


@transaction.atomic
def add(by: User | None, like: Tunnel, **given: Any) -> Tunnel:
    """What is `given` holds over what is taken."""
    taken = {name: getattr(like, name) for name in _SETTINGS}
    tunnel = changes.add(Tunnel(like=like, **taken | given), by)
    for records in (like.formulas.all(), like.cause_rules.all()):
        for record in records:
            _copy(record, tunnel)
    offset = tunnel.chainage_offset
    for limit in like.thresholds.filter(first_ring=None, last_ring=None):
        # One that holds at certain chainages is of that ground, which only a second bore meets.
        ends = {
            n: at for n in ("from_chainage", "to_chainage") if (at := getattr(limit, n)) is not None
        }
        if offset is not None or not ends:
            _copy(limit, tunnel, **{name: at + (offset or 0) for name, at in ends.items()})
    take_profile(tunnel)
    return tunnel


def _copy(record: Any, tunnel: Tunnel, **values: Any) -> None:
    for name, value in {"pk": None, "tunnel": tunnel, **values}.items():
        setattr(record, name, value)
    record.save(force_insert=True)


def lender(tunnel: Tunnel) -> Tunnel | None:
    """Whose models it starts from: the nearest with rows, along the tunnels that each is like."""
    found = tunnel.like
    while found and (found.deleted_at or not found.row_count):
        found = found.like
    return found


@transaction.atomic
def renew_profile(tunnel: Tunnel, by: User) -> int:
    if first_bore(tunnel) is None:
        raise Refusal("This tunnel is no second bore. Give its chainage offset in Settings.")
    changes.note(tunnel, by, "Took the first bore's mapped ground for")
    return take_profile(tunnel)
