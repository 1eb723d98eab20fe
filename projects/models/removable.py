from typing import Any, ClassVar, Self

from django.db import models


class _Present(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(deleted_at=None)


class Removable(models.Model):
    """Once removed, only `with_removed` finds it, until `projects.deletion` purges it."""

    deleted_at = models.DateTimeField(null=True, editable=False)

    objects: ClassVar[models.Manager[Self]] = _Present()
    with_removed: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
