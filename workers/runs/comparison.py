"""Finished runs of every project that a user can see, side by side."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from projects.accounts import access
from projects.models import LiveModel, Result, Tunnel, User

# What a list of runs shows, and where each is read from.
FIELDS = {
    "run": "run_id",
    "created_at": "run__created_at",
    "project": "run__tunnel__project_id",
    "project_name": "run__tunnel__project__name",
    "tunnel": "run__tunnel_id",
    "tunnel_name": "run__tunnel__name",
    "task": "run__task",
    **{name: name for name in ("method", "score", "baseline", "skill", "scored_on", "sources")},
    "live": "live",
}


def results(
    user: User,
    project: int | None = None,
    tunnel: int | None = None,
    task: str | None = None,
    method: str | None = None,
) -> QuerySet[Result]:
    """The latest first."""
    filters = {"project": project, "tunnel": tunnel, "task": task, "method": method}
    chosen = Result.objects.filter(**{FIELDS[k]: v for k, v in filters.items() if v})
    return access.visible(chosen, user).order_by("-run_id")


def present_names(user: User, knowledge: list[int]) -> dict[int, str]:
    """By knowledge, what its tunnel is called now. Outsiders are not told."""
    visible = access.visible(Tunnel.objects.filter(knowledge__in=knowledge), user)
    return dict(visible.values_list("knowledge", "name"))


def rows(runs: list[int], user: User) -> list[dict[str, Any]]:
    """These runs, the latest first. Each is ranked only among the runs scored on the same rows."""
    live = Exists(LiveModel.objects.filter(run=OuterRef("run")))
    chosen = Result.objects.filter(run__in=runs).annotate(live=live).order_by("-run_id")
    found = [dict(zip(FIELDS, row, strict=True)) for row in chosen.values_list(*FIELDS.values())]
    peers: dict[tuple[int, str], list[float]] = {}
    alike = Result.objects.filter(scored_on__in={row["scored_on"] for row in found})
    for tunnel, rows, skill in alike.values_list("run__tunnel", "scored_on", "skill"):
        peers.setdefault((tunnel, rows), []).extend([] if skill is None else [skill])
    names = present_names(user, [source["id"] for row in found for source in row["sources"]])
    for row in found:
        row["sources"] = [s | {"name": names.get(s["id"], s["name"])} for s in row["sources"]]
        skills = peers[row["tunnel"], row["scored_on"]]
        ranked = row["skill"] is not None
        row["rank"] = 1 + sum(other > row["skill"] for other in skills) if ranked else None
        row["ranked_among"] = len(skills)
    return found


def differences(results: list[Result]) -> dict[str, list[Any]]:
    """Each setting that all these runs have and on which they differ, with its value in each."""
    settings = [
        result.run.settings
        | {"sources": [source["name"] for source in result.sources], "rows": result.span["rows"]}
        for result in results
    ]
    common = [name for first in settings[:1] for name in first if all(name in s for s in settings)]
    table = {name: [each[name] for each in settings] for name in common}
    return {name: values for name, values in table.items() if any(v != values[0] for v in values)}
