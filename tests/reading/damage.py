"""Sound files of every shape, damaged at random."""

import gzip
import io
import json
import random
import re
import zipfile
from contextlib import suppress

from projects.errors import Refusal
from tests.reading import files
from tests.reading.test_historians import SHAPES
from tests.reading.test_misreadings import MOMENTS, book, timed

_ROWS = files.sample(24)
SOUND: list[str | bytes] = [
    *SHAPES.values(),
    files.as_csv([files.HEADERS, *_ROWS]),
    files.as_csv([["Report"], files.HEADERS, ["", "", "m", "kNm", "kN", "rpm", "°C"], *_ROWS], ";"),
    files.as_csv([files.HEADERS, _ROWS[0], *([r[0], "", "", r[3], *[""] * 3] for r in _ROWS[1:])]),
    files.as_xlsx(Log=[files.HEADERS, *_ROWS]),
    "".join(
        json.dumps([dict(zip(files.HEADERS, r, strict=True))], default=str) + "\n" for r in _ROWS
    ),
    timed("Date,Time,AM/PM,Millitm", "%m/%d/%Y,%I:%M:%S,%p,%L", MOMENTS[:24]),
    timed("Year,Month,Day,Hour,Minute,Second", "%Y,%m,%d,%H,%M,%S", MOMENTS[:24]),
    timed("Date,Time", "%Y%m%d,%H%M%S", MOMENTS[:24]),
    timed("Time", "%F %I:%M:%S", MOMENTS[:24]),
    "From,To,Class,Thrust (tons),Station (ft)\n" + "K1+200,K1+250,III,900,12+90.00\n" * 9,
    book(lambda sheet: sheet.merge_range(3, 3, 12, 3, 41), date_1904=True),
    book(lambda sheet: [sheet.write_formula(3 + n, 5, "=1+1") for n in range(20)]),
]
_CELLS = [
    *(b"", b" ", b'"', b"\0", b"\n", b",", b";", b"-1", b"0", b"1e400", b"nan", b"32767", b"1,234"),
    *(b"9" * 30, b"24:00:00", b"PM", b"Time", b"Value", b"Tag", b"$RT_OFF$", b"0x80", b"12+90"),
    *(b"01/02/03", b"2024-02-30", b"9999-12-31 23:59", b"1.71E+12", b"[", b"null", "²٣时".encode()),
]
_OPTIONS = {
    "day_first": [True, False],
    "year_first": [True],
    "decimal": [".", ","],
    "first_half": ["am", "pm"],
    "empty_cells": ["all", "ring", "none"],
    "time_zone": ["Europe/Berlin"],
    "tags": [False],
    "imported": [True],
}


def _damaged(content: bytes, chance: random.Random) -> bytes:
    if content.startswith(b"PK") and chance.random() < 0.9:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = chance.choice([n for n in members if not re.search("theme|docProps", n)])
        return files.as_zip(members | {name: _damaged(members[name], chance)})
    for _ in range(chance.randint(1, 4)):
        content = _changed(content or b"\n", chance)
    return content


def _changed(content: bytes, chance: random.Random) -> bytes:
    lines, at = content.splitlines(keepends=True), chance.randrange(len(content))
    cells = re.split(rb'([,;\n<>"])', content)
    line, cell, other = (
        chance.randrange(len(lines)),
        chance.randrange(0, len(cells), 2),
        chance.choice(_CELLS),
    )
    match chance.randrange(9):
        case 0:
            return content[:at]
        case 1:
            return content[:at] + chance.randbytes(1) + content[at + 1 :]
        case 2:
            return b"".join([*lines[:line], *lines[chance.randrange(len(lines)) :]])
        case 3:
            return b"".join([lines[0], *chance.sample(lines[1:], len(lines) - 1)])
        case 4:
            return content.replace(cells[cell] or b",", other)
        case 5:
            column = chance.randrange(6)
            return re.sub(
                rb"\n((?:[^,;\n]*[,;]){%d})[^,;\n]*" % column,
                lambda m: b"\n" + m[1] + other,
                content,
            )
        case 6:
            cell = cell % 16
    cells[min(cell, len(cells) - 1)] = chance.choice([other, chance.choice(cells)])
    return b"".join(cells)


def outcome(seed: int) -> str:
    """Whether the file of this seed is "read" or "refused". Anything else is a fault."""
    chance = random.Random(seed)
    sound = chance.choice(SOUND)
    content = _damaged(sound.encode() if isinstance(sound, str) else sound, chance)
    content = gzip.compress(content) if chance.random() < 0.05 else content
    options = {
        name: chance.choice(some) for name, some in _OPTIONS.items() if chance.random() < 0.15
    }
    with suppress(Refusal):
        json.dumps(
            chance.choice([files.look, files.look, files.labels])(content, **options), default=str
        )
    try:
        result = files.read(content, **options)
    except Refusal as refusal:
        if not str(refusal).endswith(".") or len(str(refusal)) < 20:
            raise AssertionError(f"No clear reason: {refusal}") from refusal
        return "refused"
    # What was read once must be readable on a mend.
    files.read(content, result.mapping, **options | {"imported": True})
    return "read"
