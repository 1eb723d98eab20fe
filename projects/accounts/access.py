"""The one access rule. Every page and endpoint reaches its objects through here.

An outsider cannot tell an object from one that does not exist (404). A member whose role is too
low is told so (403). An API token can narrow a user's reach, never widen it.
"""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404

from projects.models import Job, Knowledge, Membership, Project, Result, Role, Share, Tunnel, User


def projects_of(
    user: User, role: Role = Role.VIEWER, deleted: bool = False
) -> QuerySet[Membership, Any]:
    """The ids of the projects in which the user has at least this role, as a subquery."""
    held = Membership.objects.filter(
        user=user,
        role__in=Role.values[Role.values.index(role) :],
        project__deleted_at__isnull=not deleted,
    )
    if user.token and user.token.project_id:
        held = held.filter(project=user.token.project_id)
    if user.token and user.token.read_only and role != Role.VIEWER:
        held = held.none()
    return held.values("project")


def visible[M: Model](objects: QuerySet[M], user: User, role: Role = Role.VIEWER) -> QuerySet[M]:
    """Those of the objects on which the user has at least this role."""
    projects = projects_of(user, role)
    if objects.model is Project:
        return objects.filter(pk__in=projects)
    if objects.model is Tunnel:
        return objects.filter(project__in=projects, deleted_at=None)
    if objects.model is Result:
        return objects.filter(run__tunnel__project__in=projects, run__tunnel__deleted_at=None)
    if objects.model is Share:
        return objects.filter(knowledge__project__in=projects)
    if objects.model is Job:
        return objects.filter(project__in=projects, tunnel__deleted_at=None)
    if objects.model is Knowledge:
        return objects.filter(project__in=projects, source__deleted_at=None)
    if hasattr(objects.model, "tunnel"):
        return objects.filter(tunnel__project__in=projects, tunnel__deleted_at=None)
    return objects.filter(project__in=projects)


def fetch[M: Model](
    objects: QuerySet[M] | type[M], user: User, pk: int, role: Role = Role.VIEWER
) -> M:
    chosen = (objects if isinstance(objects, QuerySet) else objects._default_manager).filter(pk=pk)
    for found in visible(chosen.order_by(), user, role):
        return found
    if role != Role.VIEWER and visible(chosen, user).exists():
        if user.token and user.token.read_only:
            raise PermissionDenied("This token is read-only.")
        raise PermissionDenied(f"This needs the {role} role in the project.")
    raise Http404(f"There is no such {chosen.model._meta.verbose_name}.")


def may(user: User, project_id: int, role: Role) -> bool:
    """For pages, to leave out the buttons that would be refused."""
    return projects_of(user, role).filter(project=project_id).exists()
