"""The trail of who changed, shared or deleted what."""

from projects.models import Event, User


def record(project_id: int, by: User | None, what: str) -> None:
    """What the product does by itself is left out."""
    if by is not None:
        who = f"{by.email} (token “{by.token.name}”)" if by.token else by.email
        Event.objects.create(project_id=project_id, who=who, what=what)
