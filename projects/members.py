"""Who belongs to a project. Every project keeps at least one owner."""

from django.core.exceptions import PermissionDenied
from django.db import transaction

from projects.errors import Refusal
from projects.models import Membership, Project, Role, User


@transaction.atomic
def add_project(owner: User, name: str) -> Project:
    if owner.token and (owner.token.read_only or owner.token.project_id):
        raise PermissionDenied("This token may not make projects.")
    project = Project.objects.create(name=name)
    Membership.objects.create(project=project, user=owner, role=Role.OWNER)
    return project


@transaction.atomic
def set_role(project: Project, email: str, role: str) -> Membership:
    user = User.objects.filter(email=email.strip().lower()).first()
    if user is None:
        raise Refusal(f"There is no account for {email}. Ask the operator to add one.")
    _lock(project)
    membership, _ = Membership.objects.update_or_create(
        project=project, user=user, defaults={"role": role}
    )
    _check_owner(project)
    return membership


@transaction.atomic
def remove_member(membership: Membership) -> None:
    _lock(membership.project)
    membership.delete()
    _check_owner(membership.project)


def _lock(project: Project) -> None:
    """Two owners who step down at once must not each count on the other."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def _check_owner(project: Project) -> None:
    if not project.memberships.filter(role=Role.OWNER).exists():
        raise Refusal("A project needs an owner. Make someone else an owner first.")
