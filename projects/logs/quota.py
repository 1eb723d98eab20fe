"""The storage that a project may use, so that none can fill the disk for all."""

from django.conf import settings
from django.core.cache import caches

from projects import sql
from projects.errors import OverQuota

_USED = """
    SELECT (
        SELECT coalesce(sum(octet_length(data)), 0) FROM projects_chunk
        JOIN projects_tunnel tunnel ON tunnel.id = tunnel_id WHERE project_id = %(project)s
    ) + (
        SELECT coalesce(sum(octet_length(data)), 0) FROM projects_logpart
        JOIN projects_log log ON log.id = log_id
        JOIN projects_tunnel tunnel ON tunnel.id = tunnel_id WHERE project_id = %(project)s
    )
"""


def used(project: int) -> int:
    """In bytes, as stored: its rows and its originals, with those that can still be restored."""
    return int(sql.execute(_USED, {"project": project})[0][0])


def check(project: int, posted: bool = False) -> None:
    """Batches are small and many, so they go by a sum that may be a minute old."""
    cache, key = caches["process"], f"storage:{project}"
    if not posted or (size := cache.get(key)) is None:
        cache.set(key, size := used(project), 60)
    if size > settings.PROJECT_QUOTA:
        raise OverQuota(
            f"This project has used its {settings.PROJECT_QUOTA / 1e9:g} GB of storage, so nothing "
            "was stored. Ask the operator for more. What is removed makes room after 30 days."
        )
