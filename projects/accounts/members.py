"""Projects and who belongs to them. Every project keeps at least one owner."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from projects import accounts, audit
from projects.accounts import access
from projects.errors import Refusal
from projects.mail import outbox
from projects.models import Mail, Membership, Project, Role, User
from projects.stops import causes


@transaction.atomic
def add_project(owner: User, name: str, **fields: Any) -> Project:
    if owner.token and (owner.token.read_only or owner.token.project_id):
        raise PermissionDenied("This token may not make projects.")
    project = Project.objects.create(name=name, **fields)
    Membership.objects.create(project=project, user=owner, role=Role.OWNER)
    causes.add_standard(project)
    audit.record(project.pk, owner, f"Made the project {project}")
    return project


@transaction.atomic
def set_role(project: Project, email: str, role: str, by: User) -> Membership:
    """Invites a newcomer by mail. The link is never shown, or its sender could take the account."""
    _lock(project)
    user = User.objects.filter(email=email.strip().lower()).first() or accounts.add_user(email)
    membership, new = Membership.objects.update_or_create(
        project=project, user=user, defaults={"role": role}
    )
    _check_owner(project)
    audit.record(project.pk, by, f"Gave {user} the {role} role")
    if new or not user.has_usable_password():
        _invite(membership, by)
    return membership


@transaction.atomic
def remove_member(membership: Membership, by: User) -> None:
    """An owner may remove anyone, and anyone may leave."""
    if membership.user != by or (by.token and by.token.read_only):
        access.fetch(Project, by, membership.project_id, Role.OWNER)
    _lock(membership.project)
    membership.delete()
    membership.project.mail.filter(user=membership.user, status=Mail.Status.WAITING).delete()
    _check_owner(membership.project)
    audit.record(membership.project_id, by, f"Removed {membership.user}")


def set_alert_mail(project: Project, user: User, wanted: bool) -> None:
    if user.token and user.token.read_only:
        raise PermissionDenied("This token is read-only.")
    project.memberships.filter(user=user).update(alerts_by_mail=wanted)


def invitation_notice(user: User) -> str:
    """What becomes of an invitation. It does not tell whether the address had an account."""
    if outbox.is_set_up():
        return "A newcomer is sent an invitation. If that fails, the Members page will say so."
    return (
        f"{outbox.NOT_SET_UP} If they have no password yet, ask the operator to give them the "
        f"link that `cutterhead password-link {user.email}` prints."
    )


def _invite(membership: Membership, by: User) -> None:
    user, project = membership.user, membership.project
    path = project.get_absolute_url() if user.has_usable_password() else ""
    text = f"{by} has added you to the project “{project}” as {membership.role}."
    outbox.add(user, Mail.Kind.INVITATION, "You have been added to a project", text, path, project)


def _lock(project: Project) -> None:
    """Two owners who step down at once must not each count on the other."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def _check_owner(project: Project) -> None:
    if not project.memberships.filter(role=Role.OWNER).exists():
        raise Refusal("A project needs an owner. Make someone else an owner first.")
