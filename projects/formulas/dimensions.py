"""The unit of each part of a formula."""

from typing import NamedTuple

from projects.reading.values.units import expression, ratio

_RAISED: dict[float, str] = {1: "", 2: "²", 3: "³"}


class Unit(NamedTuple):
    """Units as they were written, each with its power. With none, it is a pure number."""

    powers: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, written: str) -> Unit | None:
        return cls(((written, 1),)) if written else None

    def times(self, other: Unit, power: float = 1) -> Unit:
        total = dict(self.powers)
        for written, own in other.powers:
            total[written] = total.get(written, 0) + power * own
        return Unit(tuple((written, own) for written, own in total.items() if own))

    def factor_to(self, other: Unit) -> float | None:
        """None if they measure different things. An unheard-of unit equals only itself."""
        rest = self.times(other, -1).powers
        if not all(expression(written) and abs(power) <= 10 for written, power in rest):
            return None
        terms = [f"({expression(written)})**({power})" for written, power in rest]
        return ratio("*".join(terms), "1") if terms else 1.0

    def __str__(self) -> str:
        def term(written: str, power: float) -> str:
            bracketed = power != 1 or ("/" in written and len(self.powers) > 1)
            base = f"({written})" if bracketed and not written.isalpha() else written
            return base + _RAISED.get(abs(power), f"^{abs(power):g}")

        above = "·".join(term(*each) for each in self.powers if each[1] > 0)
        below = [term(*each) for each in self.powers if each[1] < 0]
        return "/".join([above or "1", *below]) if self.powers else ""


PURE = Unit()
