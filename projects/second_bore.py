"""A second bore, which expects the ground that was mapped in the first."""

from itertools import groupby

import numpy as np

from projects.drive import summaries
from projects.ground import NO_LABEL, Ground, Source
from projects.models import GroundInterval, Tunnel


def first_bore(tunnel: Tunnel) -> Tunnel | None:
    """The tunnel that this one runs beside, if it does."""
    if tunnel.chainage_offset is None or tunnel.like is None or tunnel.like.deleted_at:
        return None
    return tunnel.like


def take_profile(tunnel: Tunnel) -> int:
    """Make the first bore's mapped ground this one's design, in place of any taken before."""
    GroundInterval.with_removed.filter(tunnel=tunnel, from_first_bore=True).delete()
    if (first := first_bore(tunnel)) is None:
        return 0
    offset, fields = tunnel.chainage_offset or 0, {"source": Source.DESIGN, "from_first_bore": True}
    profile = [
        GroundInterval(
            tunnel=tunnel, start=start + offset, end=end + offset, spelling=name, **fields
        )
        for start, end, name in _mapped(first)
    ]
    return len(GroundInterval.objects.bulk_create(profile))


def _mapped(tunnel: Tunnel) -> list[tuple[float, float, str]]:
    """By chainage. Labels by ring or time, or in the log, lie where the rows that they cover do."""
    ground = Ground(tunnel)
    mapped = [each for each in ground.intervals if each.source == Source.MAPPED]
    direct = [(each.start, each.end, each.spelling) for each in mapped if each.axis == "chainage"]
    indirect = tunnel.ground_spellings or len(direct) < len(mapped)
    if not (indirect and (account := summaries.account(tunnel))):
        return direct
    ends = np.column_stack([account.stretches[f"{end}_chainage"] for end in ("start", "end")])
    classes = np.where(np.isnan(ends).any(axis=1), NO_LABEL, ground.mapped(account.places))
    found = []
    for index, run in groupby(range(len(classes)), classes.__getitem__):
        if index != NO_LABEL:
            places = ends[list(run)]
            found.append((float(places.min()), float(places.max()), ground.classes[index]))
    return found + direct
