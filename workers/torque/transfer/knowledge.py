"""What a torque run leaves for other tunnels, and the file in which it travels.

Format 1 is the law alone. Format 2 is the same with the whole model beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workers.ml.knowledge_file import KnowledgeFile, Source, array, number, record
from workers.ml.layout import Damaged
from workers.torque.ensemble.power_law import CHANNELS, SHAPE
from workers.torque.transfer.law import LARGEST_DIAMETER, LARGEST_WEIGHT, LONGEST_STEP, Law
from workers.torque.transfer.whole import WholeModel
from workers.torque.transfer.whole_layout import WHOLE_MODEL

KIND = "cutterhead-torque-w0"
MOST_VIEWS = 4
MOST_BYTES_WHOLE = 3_000_000
_WEIGHTS = array(number(-LARGEST_WEIGHT, LARGEST_WEIGHT), SHAPE[1], SHAPE[1])
_VIEW = record(block_rows=number(1, 10**6, "integer"), weights=array(_WEIGHTS, SHAPE[0], SHAPE[0]))
_LAW = {
    "channels": array({"enum": list(CHANNELS)}, 1, len(CHANNELS), unique=True),
    "rows": number(1, 10**12, "integer"),
    "step_seconds": number(1e-6, LONGEST_STEP, ["number", "null"]),
    "diameter": number(1e-6, LARGEST_DIAMETER, ["number", "null"]),
    # Only the first is used. Files of version 0.1.0 have more.
    "views": array(_VIEW, 1, MOST_VIEWS),
}
_LAW_FILE = KnowledgeFile("torque w0", KIND, 1, record(**_LAW))
_WHOLE_FILE = KnowledgeFile("torque w0", KIND, 2, record(**_LAW, model={}), MOST_BYTES_WHOLE)


@dataclass(frozen=True)
class Knowledge:
    law: Law
    whole: WholeModel | None
    imported: bool = False

    def to_bytes(self) -> bytes:
        parts = dict(vars(self.law))
        parts["views"] = [{"block_rows": 1, "weights": parts.pop("weights").tolist()}]
        if self.whole is None:
            return _LAW_FILE.write(parts)
        return _WHOLE_FILE.write(parts | {"model": WHOLE_MODEL.write(self.whole)})

    @classmethod
    def read(cls, data: bytes) -> Self:
        found = _LAW_FILE.read(data, _WHOLE_FILE)
        channels = [name for name in CHANNELS if name in found["channels"]]
        views = np.array([view["weights"] for view in found["views"]], float)
        if views[:, :, ~np.isin(CHANNELS, channels)].any():
            raise _LAW_FILE.damaged("weights")
        law = Law(channels, int(found["rows"]), found["step_seconds"], found["diameter"], views[0])
        try:
            return cls(law, WHOLE_MODEL.read(found["model"], {}) if "model" in found else None)
        except Damaged as part:
            raise _WHOLE_FILE.damaged(str(part)) from None
        except ValueError:
            raise _WHOLE_FILE.damaged("model") from None


def check(data: bytes) -> dict[str, Any]:
    """Describe a file, or refuse it."""
    found = Knowledge.read(data)
    law = {name: value for name, value in vars(found.law).items() if name != "weights"}
    return {"format": (_WHOLE_FILE if found.whole else _LAW_FILE).format, **law}


def law_alone(data: bytes) -> bytes:
    found = Knowledge.read(data)
    return replace(found, whole=None).to_bytes() if found.whole else data


def read(sources: Sequence[Source]) -> list[tuple[str, Knowledge]]:
    return [(name, replace(Knowledge.read(data), imported=flag)) for name, data, flag in sources]
