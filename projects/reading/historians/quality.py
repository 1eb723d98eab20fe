"""Which readings a historian marks as bad."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from projects.columns import Mask
from projects.reading.files.grid import Cells, Layout, text, texts
from projects.reading.headers.names import plain_key
from projects.reading.options import header_key

# FactoryTalk writes a letter for an error, and for a disabled, stale or uninitialised tag.
_BAD = re.compile(
    r"bad|invalid|err|fail|fault|uncertain|stale|timeout|question|disabled|not.?connected|comm"
    r"|schlecht|ungültig|坏|无效|^[edsu]$"
)
_GOOD = re.compile(r"good|ok|gut|valid|normal|良好|正常")
# Beside a plain column, a status or a state is more likely the machine's.
_OWN_QUALITY = re.compile(r"(data|opc)?(quality(code)?|qualität|validity|gültigkeit)$")
_TRUTHS = {"true": 1, "wahr": 1, "false": 0, "falsch": 0}
# OPC's "good" is 192, and WinCC's 128. The low bits add detail.
_OPC_GOOD = range(128, 256)
_GOOD_BY_HEADER = {"validity": 1, "valid": 1, "isgood": 1, "good": 1, "questionable": 0}


class Quality:
    """Systems disagree on whether 0 or 1 is good. So the usual code is, unless OPC's is in use.

    Where most readings are called good, any other word is bad.
    """

    def __init__(self, layout: Layout, index: int) -> None:
        marks = [header_key(text(cell)) for cell in layout.column(index)]
        self._says_good = 2 * sum(bool(_GOOD.match(mark)) for mark in marks) > len(marks)
        codes = Counter(map(_code, marks))
        del codes[None]
        usual = codes.most_common(1)[0][0] if codes else 0
        if 192 in codes or 128 in codes:
            usual = 192
        self._good = _GOOD_BY_HEADER.get(plain_key(layout.headers[index]), usual)

    def bad(self, cells: Cells) -> Mask:
        marks = texts(cells)
        bad = [mark for mark in marks.drop_nulls().unique() if self._is_bad(header_key(mark))]
        return np.asarray(marks.is_in(bad).fill_null(False).to_numpy())

    def _is_bad(self, mark: str) -> bool:
        if (code := _code(mark)) is None:
            return not _GOOD.match(mark) and (self._says_good or bool(_BAD.search(mark)))
        return code != self._good and code not in _OPC_GOOD


def quality_columns(headers: Sequence[str]) -> list[int]:
    """Those that each say how good the column before is. A lone one may be about anything."""
    found = [n for n in range(1, len(headers)) if _qualifies(headers[n], headers[n - 1])]
    return found if len(found) > 1 else []


def _qualifies(header: str, before: str) -> bool:
    key = plain_key(header.partition(" (repeat ")[0])
    if not (word := _OWN_QUALITY.search(key)):
        return False
    return plain_key(before).startswith(key[: word.start()])


def _code(mark: str) -> int | None:
    if found := re.fullmatch(r"0x([0-9a-f]{1,8})|(-?[0-9]{1,10})([.,]0+)?", mark):
        return int(found[1], 16) if found[1] else int(found[2])
    return _TRUTHS.get(mark)
