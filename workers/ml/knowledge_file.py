"""The file in which what one tunnel has learnt travels to another.

It is a JSON object that names its kind and format. It may come from anyone, so reading it
checks every part against a schema.
"""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from projects.errors import Refusal

MOST_BYTES = 100_000
type Schema = dict[str, Any]


class Source(NamedTuple):
    name: str
    data: bytes
    # From a file, which anyone may have written, and not from a run of this installation.
    imported: bool = False


def record(**parts: Schema) -> Schema:
    return {
        "type": "object",
        "properties": parts,
        "required": list(parts),
        "additionalProperties": False,
    }


def array(items: Schema, fewest: int, most: int, unique: bool = False) -> Schema:
    counts = {"minItems": fewest, "maxItems": most}
    return {"type": "array", "items": items, "uniqueItems": unique, **counts}


def number(least: float, most: float, kind: str | list[str] = "number") -> Schema:
    return {"type": kind, "minimum": least, "maximum": most}


@dataclass(frozen=True)
class KnowledgeFile:
    noun: str
    kind: str
    format: int
    schema: Schema  # of all but the kind and format
    most_bytes: int = MOST_BYTES

    def write(self, parts: dict[str, Any]) -> bytes:
        return json.dumps({"kind": self.kind, "format": self.format, **parts}).encode()

    def read(self, data: bytes, *later: KnowledgeFile) -> dict[str, Any]:
        """The parts of a file of this format, or of one of the later ones."""
        from jsonschema import Draft202012Validator  # slow to import, and predictions do without

        formats = {each.format: each for each in (self, *later)}
        try:
            if len(data) > max(each.most_bytes for each in formats.values()):
                raise ValueError
            # NaN would pass any bound, so it is read as text.
            parts = json.loads(data, parse_constant=str)
            if not isinstance(parts, dict) or parts.pop("kind", None) != self.kind:
                raise ValueError
            version = parts.pop("format", None)
            file = formats.get(version) if type(version) is int else None
            if file and len(data) > file.most_bytes:
                raise ValueError
            fault = file and next(Draft202012Validator(file.schema).iter_errors(parts), None)
        except ValueError, RecursionError:
            raise Refusal(
                f"This is not a {self.noun}. Choose a file that Cutterhead exported."
            ) from None
        if file is None:
            raise Refusal(
                f"This {self.noun} is not of format {' or '.join(map(str, formats))}. Export it "
                "from the same version of Cutterhead."
            )
        if fault:
            names = [step for step in fault.path if isinstance(step, str)]
            raise self.damaged(names[-1] if names else "parts")
        return parts

    def damaged(self, part: str) -> Refusal:
        return Refusal(f"This {self.noun} is damaged: its {part} cannot be right. Export it again.")
