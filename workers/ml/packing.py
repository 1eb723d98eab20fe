"""Models as bytes: a JSON outline, then the raw arrays. Nothing in a blob is ever executed."""

import dataclasses
import json
import math
import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from projects.drive.indices import Specification
from projects.errors import Refusal

# Raise this whenever a stored class changes its fields or their meaning. Models are then
# fitted again, while blobs of arrays alone, such as a run's series, still open.
FORMAT = 1
_HEADER = struct.Struct("<4sIII")  # mark, format, checksum, length of the outline
_MARK = b"CHMD"
_CLASSES: dict[str, type] = {}  # by tag
_LAYOUTS: dict[type, tuple[str, dict[str, str]]] = {}  # the tag, and the field of each stored key


class Unloadable(Exception):
    """The bytes are damaged or of an older format. The model must be fitted again."""


def storable[T](tag: str, /, **stored_keys: str) -> Callable[[type[T]], type[T]]:
    """Allow a dataclass in blobs, under a tag that never changes, whatever the class is called.

    A renamed field keeps the key that it was stored under: `@storable("Tag", new_name="old_name")`.
    """

    def register(cls: Any) -> Any:
        if _CLASSES.setdefault(tag, cls) is not cls:
            raise TypeError(f"Two storable classes have the tag {tag}.")
        names = [field.name for field in dataclasses.fields(cls)]
        _LAYOUTS[cls] = tag, {stored_keys.get(name, name): name for name in names}
        return cls

    return register


storable("Specification")(Specification)


def pack(value: Any) -> bytes:
    """Serialise JSON values, numeric arrays and storable dataclasses, nested in any way."""
    arrays = bytearray()

    def outline(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        if isinstance(part, np.ndarray):
            start = len(arrays)
            arrays.extend(part.tobytes() + bytes(-part.nbytes % 8))
            return {"$array": [part.dtype.str, part.shape, start]}
        tag, fields = _LAYOUTS[type(part)]
        return {"$class": tag} | {key: getattr(part, name) for key, name in fields.items()}

    text = json.dumps(value, default=outline).encode()
    text += b" " * (-len(text) % 8)  # keeps the arrays aligned
    body = text + arrays
    return _HEADER.pack(_MARK, FORMAT, zlib.crc32(body), len(text)) + body


def unpack(blob: bytes) -> Any:
    """The packed value. Its arrays are read-only views of the blob."""

    def rebuild(part: dict[str, Any]) -> Any:
        if "$array" in part:
            dtype, shape, start = part["$array"]
            count = math.prod(shape)
            return np.frombuffer(body, dtype, count, length + start).reshape(shape)
        if "$class" in part:
            if version != FORMAT:
                raise Unloadable(f"This is not a model of format {FORMAT}.")
            cls = _CLASSES[part.pop("$class")]
            _, fields = _LAYOUTS[cls]
            return cls(**{fields[key]: value for key, value in part.items()})
        return part

    try:
        mark, version, checksum, length = _HEADER.unpack_from(blob)
        body = memoryview(blob)[_HEADER.size :]
        if mark == _MARK and version > FORMAT:
            raise Refusal(
                f"This was stored by a newer Cutterhead, in format {version}, and this version "
                f"reads up to format {FORMAT}. Upgrade Cutterhead to open it."
            )
        if mark != _MARK or zlib.crc32(body) != checksum:
            raise Unloadable("The stored model is damaged.")
        return json.loads(bytes(body[:length]), object_hook=rebuild)
    except (struct.error, ValueError, KeyError, TypeError) as error:
        raise Unloadable("The stored model cannot be read.") from error


def unpack_model[T, S](
    fitted: bytes, state: bytes, fitted_kind: type[T], state_kind: type[S]
) -> tuple[T, S]:
    """A live model's two parts. The first never changes, so requests share it."""
    parts = unpack_fitted(bytes(fitted)), unpack(bytes(state))
    if not (isinstance(parts[0], fitted_kind) and isinstance(parts[1], state_kind)):
        raise Unloadable("These are not the two parts of this kind of model.")
    return parts


unpack_fitted = lru_cache(maxsize=32)(unpack)
