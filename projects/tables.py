"""Tables of limits and of tags. A file is taken whole, or not at all."""

import io
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from projects import changes
from projects.alerts.limits import Repeated
from projects.errors import Refusal
from projects.models import Threshold, Tunnel, User
from projects.reading.files.packed import Opener
from projects.reading.headers.names import take_apart
from projects.reading.options import header_key
from projects.reading.sheets.limits import read_limits, read_tags
from projects.reading.values.units import factor

MOST_BYTES = 2_000_000


def _opener(file: UploadedFile) -> Opener:
    if len(content := file.read(MOST_BYTES + 1)) > MOST_BYTES:
        raise Refusal(
            f"This table may have {MOST_BYTES // 10**6} MB. If it is a log, send it as one."
        )
    return lambda: io.BytesIO(content)


@transaction.atomic
def name_tags(tunnel: Tunnel, tags: dict[str, Any], by: User) -> None:
    """The other tags stay. An empty one is forgotten."""
    tunnel.refresh_from_db(from_queryset=Tunnel.objects.select_for_update(no_key=True))
    given = set(map(header_key, tags))
    kept = {key: tag for key, tag in tunnel.tags.items() if header_key(key) not in given}
    changes.change(tunnel, by, tags=kept | {key: tag for key, tag in tags.items() if tag})


def import_tags(tunnel: Tunnel, file: UploadedFile, by: User) -> str:
    name_tags(tunnel, tags := read_tags(_opener(file), file.name or "tags.csv"), by)
    logged = sum(tunnel.column_called(key) is not None for key in tags)
    return f"Read {len(tags):,} tags, of which the logs have {logged:,}."


@transaction.atomic
def import_limits(tunnel: Tunnel, file: UploadedFile, by: User) -> str:
    added = repeated = 0
    for line, fields, units in list(read_limits(_opener(file), file.name or "limits.csv")):
        try:
            limit = Threshold(tunnel=tunnel, **fields)
            if not tunnel.column_called(limit.column):
                limit.column = take_apart(limit.column).name
            for side, written in units.items():
                setattr(limit, side, _converted(tunnel, limit.column, fields[side], written))
            limit.clean_fields()
            changes.add(limit, by)
            added += 1
        except Repeated:
            repeated += 1
        except Refusal as refusal:
            raise Refusal(f"Line {line}: {refusal}") from None
        except ValidationError as error:
            field, [why, *_] = next(iter(error.message_dict.items()))
            raise Refusal(f"Line {line}, {field.replace('_', ' ')}: {why}") from None
    already = f" The tunnel had {repeated:,} already." if repeated else ""
    return f"Added {added:,} limit{'s' * (added != 1)}.{already}"


def _converted(tunnel: Tunnel, column: str, value: float, written: str) -> float:
    name = tunnel.column_called(column)
    unit = tunnel.unit(name or column)
    if written and not (name or unit or tunnel.row_count):
        raise Refusal(f"The unit of {column} is not known yet. Name its channel, or give the tags.")
    if not written or header_key(written) == header_key(unit):
        return value
    if (scale := factor(written, unit)) is None:
        raise Refusal(f"{column} is in {unit}, and {written} cannot be turned into that.")
    return float(f"{value * scale:.12g}")
