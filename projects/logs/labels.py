"""Importing a table of ground intervals."""

from itertools import islice

from projects import retirement
from projects.errors import Refusal
from projects.ground import Ground, check_axis, keep_scheme
from projects.logs import originals, uploads
from projects.logs.report import LISTED, Tally
from projects.logs.uploads import Answers
from projects.models import GroundInterval, Log
from projects.reading.labels.intervals import read_labels
from projects.reading.options import ColumnMap

MAX_INTERVALS = 50_000


def import_labels(log: Log, mapping: ColumnMap, answers: Answers) -> None:
    """Replaces the intervals that this file gave before, if any."""
    log.mapping, log.answers = log.mapping | mapping, log.answers | answers
    options = uploads.options(log.tunnel, log.answers, imported=bool(log.report))
    found = read_labels(originals.opener(log), log.name, log.mapping, options, log.kind == "design")
    figures = ("axis", "start", "end", "spelling")
    before = set(log.intervals.values_list(*figures))
    GroundInterval.with_removed.filter(log=log).delete()
    if log.tunnel.ground.count() + len(found.intervals) > MAX_INTERVALS:
        raise Refusal(
            f"A tunnel may have {MAX_INTERVALS:,} ground intervals. To label every row of a log, "
            "put the class in a column of the log."
        )
    if not log.report:
        check_axis(log.tunnel, found.axis)
        keep_scheme(log.tunnel, [interval.label[:100] for interval in found.intervals])
    GroundInterval.objects.bulk_create(
        (
            GroundInterval(
                tunnel=log.tunnel,
                log=log,
                source=log.kind,
                axis=found.axis,
                start=interval.start,
                end=interval.end,
                spelling=interval.label[:100],
            )
            for interval in found.intervals
        ),
        batch_size=2_000,
    )
    if before.difference(log.intervals.values_list(*figures)):
        retirement.labels_changed(log.tunnel, log.created_at)
    ground, tally = Ground(log.tunnel), Tally()
    tally.added = len(found.intervals)
    tally.reject(found.rejected)
    ours = (pair for pair in ground.conflicts() if log.pk in (pair[0].log_id, pair[1].log_id))
    conflicts = [f"{one} overlaps {two}, which holds." for one, two in islice(ours, LISTED)]
    unknown = [f"“{spelling}” is no class of the tunnel's scheme." for spelling in ground.unknown]
    tally.rows_in_conflict = len(conflicts)
    tally.notes = dict.fromkeys([*found.notes, *unknown, *conflicts])
    log.status, log.report = Log.Status.IMPORTED, tally.report()
    log.save()
