"""The storage that a project may use, so that none can fill the disk for all."""

from django.conf import settings
from django.core.cache import caches

from projects import sql
from projects.errors import OverQuota

# Each table that can grow large: what leads from it to the project, and its blobs.
_TO_TUNNEL = "JOIN projects_tunnel tunnel ON tunnel.id = tunnel_id"
_KEPT = {
    f"chunk {_TO_TUNNEL}": ["data"],
    f"logpart JOIN projects_log log ON log.id = log_id {_TO_TUNNEL}": ["data"],
    f"result JOIN projects_run run ON run.id = run_id {_TO_TUNNEL}": ["series", "fitted", "state"],
    f"issuedreport {_TO_TUNNEL}": ["pdf", "xlsx"],
    "knowledge": ["data"],
}
_USED = " UNION ALL ".join(
    f"SELECT sum(octet_length({blob})) FROM projects_{table} WHERE project_id = %(project)s"
    for table, blobs in _KEPT.items()
    for blob in blobs
)


def used(project: int) -> int:
    """In bytes, as stored, with whatever can still be restored."""
    return sum(int(size or 0) for (size,) in sql.execute(_USED, {"project": project}))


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
