"""The drives that a plan learns from: a project's own, and the rates that others have shared."""

import hashlib
import json

from django.db import transaction
from django.db.models import QuerySet

from projects import audit, sharing
from projects.columns import length
from projects.drive import site, summaries
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Knowledge, Machine, Plan, Tunnel, User
from projects.planning import experience
from projects.planning.estimate import Source

MOST_SOURCES = 8
_FORMAT = 1
_PRESSURISED = (Machine.Type.EPB, Machine.Type.SLURRY, Machine.Type.MULTI_MODE)


def own(project_id: int) -> QuerySet[Tunnel]:
    return Tunnel.objects.filter(project=project_id, deleted_at=None).select_related("machine")


def shared(project_id: int) -> QuerySet[Knowledge]:
    return sharing.usable(pk=project_id).filter(task=Knowledge.RATES).select_related("project")


def of(plan: Plan) -> list[Source]:
    tunnels = list(own(plan.tunnel.project_id).filter(pk__in=plan.sources))
    given = list(shared(plan.tunnel.project_id).filter(pk__in=plan.knowledge).defer(None))
    if len(tunnels) < len(plan.sources) or len(given) < len(plan.knowledge):
        raise Refusal(
            "A drive that this plan learns from was deleted, or is not shared with this project. "
            "Choose its drives again."
        )
    if len({each.pk for each in tunnels} | {each.source_id for each in given}) < len(
        tunnels + given
    ):
        raise Refusal("One drive is chosen twice. Choose it once.")
    return [*map(of_tunnel, tunnels), *map(_of_rates, given)]


def of_tunnel(tunnel: Tunnel) -> Source:
    if (account := summaries.account(tunnel)) is None:
        return Source(tunnel.name, {})
    ground, machine = Ground(tunnel), tunnel.machine
    kind = machine.type if machine else ""
    return Source(
        name=tunnel.name,
        experience=experience.of(account, ground.classes, ground.mapped, site.schedule(tunnel)),
        diameter=machine.diameter if machine else None,
        pressurised=kind in _PRESSURISED if kind else "chamber_pressure" in tunnel.columns,
        unit="ring" if length(account.rings) > 1 else "cycle",
    )


def _of_rates(rates: Knowledge) -> Source:
    _, fields = json.loads(bytes(rates.data))
    return Source(**fields)._replace(shared_by=rates.project.name)


@transaction.atomic
def keep_rates(tunnel: Tunnel, by: User) -> Knowledge:
    """What the drive has shown up to now, in a form that an owner can share."""
    if not (source := of_tunnel(tunnel)).experience:
        raise Refusal(f"Rates need {experience.FEWEST_RINGS} rings or cycles in one class.")
    data = json.dumps([_FORMAT, source._asdict()]).encode()
    rates, new = tunnel.knowledge.get_or_create(
        task=Knowledge.RATES,
        sha256=hashlib.sha256(data).hexdigest(),
        defaults={
            "project_id": tunnel.project_id,
            "name": tunnel.name,
            "data": data,
            "description": {"format": _FORMAT, "rows": tunnel.row_count},
        },
    )
    if new:
        audit.record(tunnel.project_id, by, f"Made the {rates.noun} “{rates}”")
    return rates
