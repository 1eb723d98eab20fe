"""Whose knowledge a project may use. Nothing crosses a project's border unless its owner shares."""

import hashlib
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from projects import audit
from projects.errors import Refusal
from projects.models import Knowledge, Project, Share, Tunnel, User


def usable(**projects: Any) -> QuerySet[Knowledge]:
    """What these projects own or have been given. Pass `pk=` or `pk__in=`."""
    reached = within_reach(Project.objects.filter(**projects))
    return Knowledge.objects.defer("data").filter(pk__in=reached.values("pk"))


def within_reach(projects: QuerySet[Project]) -> QuerySet[Knowledge]:
    """The rule itself, for use in a subquery: it may list one piece of knowledge many times."""
    given = Q(shares__recipient__in=projects, shares__withdrawn_at=None)
    return Knowledge.objects.filter(
        Q(project__in=projects) | given, project__deleted_at=None, source__deleted_at=None
    )


def latest(knowledge: QuerySet[Knowledge]) -> QuerySet[Knowledge]:
    """Without that which a later run of the same tunnel has replaced."""
    later = knowledge.filter(
        source=OuterRef("source"), task=OuterRef("task"), pk__gt=OuterRef("pk")
    )
    return knowledge.filter(~Exists(later))


def withdrawn(tunnel: Tunnel, knowledge: list[int]) -> set[int]:
    """Those of these that were taken back from the tunnel's project, and not shared again."""
    given = Share.objects.filter(recipient=tunnel.project_id, knowledge__in=knowledge)
    latest = dict(given.order_by("pk").values_list("knowledge", "withdrawn_at"))
    return {pk for pk, when in latest.items() if when}


def keep(project_id: int, task: str, name: str, data: bytes, **fields: Any) -> Knowledge:
    sha256 = hashlib.sha256(data).hexdigest()
    return Knowledge.objects.create(
        project_id=project_id, task=task, name=name, data=data, sha256=sha256, **fields
    )


@transaction.atomic
def share(knowledge: Knowledge, code: UUID, by: User) -> Share:
    """`code` is the recipient's, which its members can read and pass on."""
    recipient = Project.objects.filter(code=code, deleted_at=None).first()
    if recipient is None:
        raise Refusal("No project has this sharing code. Ask one of its members for it.")
    if recipient.pk == knowledge.project_id:
        raise Refusal("A project can use its own knowledge already. Name another project.")
    given, new = knowledge.shares.get_or_create(recipient=recipient, withdrawn_at=None)
    if new:
        _record(given, by, "Shared {what} of {owner} with {recipient}")
    return given


@transaction.atomic
def withdraw(given: Share, by: User) -> None:
    given.withdrawn_at = timezone.now()
    given.save(update_fields=["withdrawn_at"])
    _record(given, by, "Withdrew {what} of {owner} from {recipient}")


def _record(given: Share, by: User, sentence: str) -> None:
    knowledge = given.knowledge
    what = f"the {knowledge.noun} “{knowledge}”"
    text = sentence.format(what=what, owner=knowledge.project, recipient=given.recipient)
    for project in (knowledge.project_id, given.recipient_id):
        audit.record(project, by, text)
