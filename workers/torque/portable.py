"""Knowledge that one tunnel can hand to another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    name: str
    w0: bytes
