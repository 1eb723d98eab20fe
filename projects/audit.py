"""The trail of who changed, shared or deleted what."""

from projects.models import Event, User


def record(project_id: int, by: User | None, what: str) -> None:
    """The product's routine work is left out."""
    if by is not None:
        who = f"{by.email} (token “{by.token.name}”)" if by.token else by.email
        Event.objects.create(project_id=project_id, who=who, what=what)


def note(project_id: int, what: str) -> None:
    """Something that the product did by itself, and that the project must be able to trace."""
    Event.objects.create(project_id=project_id, who="Cutterhead", what=what)
