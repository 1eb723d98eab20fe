"""Whose knowledge a project may use. Nothing crosses a project's border unless its owner shares."""

import hashlib
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from projects import audit, retirement
from projects.errors import Refusal
from projects.models import Knowledge, LiveModel, Project, Share, Tunnel, User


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


def withdrawn(tunnel: Tunnel, sources: list[dict[str, Any]]) -> set[int]:
    """The ids of those of a result's sources that another project gave, and no longer does."""
    given = {source["id"] for source in sources if source["project"] != tunnel.project_id}
    still = usable(pk=tunnel.project_id).filter(pk__in=given)
    return given.difference(still.values_list("pk", flat=True))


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
    given, new = knowledge.shares.get_or_create(
        recipient=recipient, withdrawn_at=None, defaults={"recipient_name": recipient.name}
    )
    if new:
        _record(given, by, "Shared {what} of {owner} with {recipient}")
    return given


@transaction.atomic
def withdraw(given: Share, by: User, when: datetime | None = None) -> None:
    """The recipient's live models that hold this knowledge are fitted again without it."""
    standing = Share.objects.filter(pk=given.pk, withdrawn_at=None)
    if standing.update(withdrawn_at=when or timezone.now()):
        _record(given, by, "Withdrew {what} of {owner} from {recipient}")
        started_from_it = LiveModel.objects.filter(
            tunnel__project=given.recipient_id,
            run__result__sources__contains=[{"id": given.knowledge_id}],
        )
        retirement.retire(started_from_it, "source")


def renew(given: Share, by: User) -> None:
    """Undo a withdrawal that came with deleting the tunnel or the project."""
    Share.objects.filter(pk=given.pk).update(withdrawn_at=None)
    _record(given, by, "Shared {what} of {owner} with {recipient} again")


def _record(given: Share, by: User, sentence: str) -> None:
    knowledge = given.knowledge
    what = f"the {knowledge.noun} “{knowledge}”"
    text = sentence.format(what=what, owner=knowledge.project, recipient=given.recipient_name)
    for project in (knowledge.project_id, given.recipient_id):
        audit.record(project, by, text)
