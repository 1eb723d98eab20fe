"""Importing a shift sheet."""

from dataclasses import replace

from projects.errors import Refusal
from projects.logs import originals, uploads
from projects.logs.report import Tally
from projects.logs.uploads import Answers
from projects.models import Log, Project, StopEntry
from projects.reading.options import ColumnMap
from projects.reading.sheets.shifts import read_shift_sheet
from projects.stops.causes import Tree

MAX_ENTRIES = 200_000


def import_sheet(log: Log, mapping: ColumnMap, answers: Answers) -> None:
    """Replaces the entries that this file gave before, if any."""
    tunnel = log.tunnel
    log.mapping, log.answers = log.mapping | mapping, log.answers | answers
    # People write the time that their watches show, whatever the logger's clock does.
    options = replace(uploads.options(tunnel, log.answers), daylight_saving=True)
    sheet = read_shift_sheet(
        originals.opener(log), log.name, log.mapping, options, tunnel.day_starts
    )
    StopEntry.with_removed.filter(log=log).delete()
    if tunnel.stop_entries.count() + len(sheet.lines) > MAX_ENTRIES:
        raise Refusal(f"A tunnel may have {MAX_ENTRIES:,} entries of stops. Remove older sheets.")
    # Two tunnels' sheets may bring the same new cause.
    Project.objects.select_for_update(no_key=True).get(pk=tunnel.project_id)
    tree = Tree(tunnel.project_id)
    known = len(tree.present)
    causes = {
        words: tree.named(words) for words in dict.fromkeys(line.cause for line in sheet.lines)
    }
    entries = []
    for line in sheet.lines:
        cause = causes[line.cause]
        own_words = line.cause if cause.name.lower() != line.cause.lower() else ""
        remark = ": ".join(filter(None, (own_words, line.remark)))[:500]
        entries.append(
            StopEntry(
                tunnel=tunnel, log=log, start=line.start, end=line.end, cause=cause, remark=remark
            )
        )
    StopEntry.objects.bulk_create(entries, batch_size=2_000)
    tally = Tally()
    tally.added = len(entries)
    tally.reject(sheet.rejected)
    new = [
        f"“{cause}” is a new cause{f', under {cause.parent}' if cause.parent else ''}."
        for cause in tree.present[known:]
    ]
    tally.notes = dict.fromkeys([*sheet.notes, *new])
    log.status, log.report = Log.Status.IMPORTED, tally.report()
    log.save()
