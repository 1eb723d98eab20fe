"""A tunnel's formulas, as columns."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from projects.columns import Columns, Floats, column, length
from projects.drive.indices import DEFINITIONS, Specification, at_the_face, indices
from projects.errors import Refusal
from projects.formulas import expressions
from projects.formulas.dimensions import PURE, Unit
from projects.formulas.expressions import Term, Tree
from projects.models import Formula, Tunnel
from projects.reading.channels import PLACES, kind_of
from projects.reading.options import header_key

MOST_FORMULAS, _LONGEST_CHAIN = 100, 10
_CELLS = 4_000_000
_INDEX = "_index "
_INDICES_NEED = ("thrust", "contact_force", "torque", "penetration", "advance_speed", "rpm")


def constants(tunnel: Tunnel) -> dict[str, tuple[float, str, str]]:
    """Each one's value, or NaN, with its unit and what must be typed to give it a value."""
    machine = Specification.of(tunnel.machine)
    area, lining = math.pi * machine.diameter**2 / 4, tunnel.lining_diameter or math.nan
    return {
        "pi": (math.pi, "", ""),
        "diameter": (machine.diameter, "m", "the machine's diameter"),
        "area": (area, "m²", "the machine's diameter"),
        "annulus": (
            area - math.pi * lining**2 / 4,
            "m²",
            "the diameters of the machine and the lining",
        ),
        "ring_length": (tunnel.ring_length or math.nan, "m", "the length of a ring"),
        "cutters": (machine.cutters, "", "the machine's number of cutters"),
        "idle_torque": (machine.idle_torque, "kN·m", "the machine's idle torque"),
        "max_torque": (machine.max_torque, "kN·m", "the machine's maximum torque"),
        "max_thrust": (machine.max_thrust, "kN", "the machine's maximum thrust"),
    }


class Formulas:
    """One that no longer works, as when its column has lost its unit, gives no readings."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        self._terms: dict[str, tuple[Tree, str]] = {}
        self._chains: dict[str, int] = {}
        self._faults: dict[str, Refusal] = {}

    @cached_property
    def typed(self) -> dict[str, Formula]:
        return {each.name: each for each in self.tunnel.formulas.all()}

    def stored(self, names: Iterable[str]) -> list[str]:
        """The stored columns that these need."""
        needed = self.trees(names := list(names))
        used = set(names).union(*map(expressions.names_in, needed.values()))
        if any(name.startswith(_INDEX) for name in used):
            used.update(_INDICES_NEED)
        return [name for name in self.tunnel.columns if name in used]

    def trees(self, names: Iterable[str]) -> dict[str, Tree]:
        """Of the formulas among these, and of those that they use, which come first."""
        found: dict[str, Tree] = {}

        def visit(name: str) -> None:
            if name not in found and name in self.tunnel.formula_units:
                tree: Tree = math.nan
                with suppress(Refusal):
                    tree = self.compiled(name)[0]
                for other in sorted(expressions.names_in(tree)):
                    visit(other)
                found[name] = tree

        for name in names:
            visit(name)
        return found

    def rows_at_most(self, names: Iterable[str], rows: int | None = None) -> int:
        """To read at a time, so that many formulas on few columns take no more memory."""
        return min(rows or _CELLS, _CELLS // (1 + len(self.trees(names))))

    def basis(self, name: str) -> object:
        """All that a column's values rest on, besides the rows."""
        trees = self.trees([name])
        return name, trees, trees and Specification.of(self.tunnel.machine)

    def computed(self, rows: Columns, names: Iterable[str]) -> Columns:
        """The rows with these formulas. Where a log has a column of the same name, it holds."""
        rows = dict(rows)

        def values(name: str) -> Floats:
            if name.startswith(_INDEX) and name not in rows:
                found = indices(at_the_face(rows), Specification.of(self.tunnel.machine))
                rows.update({_INDEX + index: each for index, each in found.items()})
            return column(rows, name)

        for name, tree in self.trees(names).items():
            with np.errstate(all="ignore"):
                result = expressions.evaluate(tree, values) + np.zeros(length(rows))
            result[np.isinf(result)] = np.nan
            rows[name] = np.where(np.isnan(own := column(rows, name)), result, own)
        return rows

    def fault(self, name: str) -> str:
        try:
            self.compiled(name)
        except Refusal as refusal:
            return str(refusal)
        return ""

    def compiled(self, name: str, within: tuple[str, ...] = ()) -> tuple[Tree, str]:
        """A formula's tree and unit."""
        if name in within:
            circle = " → ".join([*within[within.index(name) :], name])
            raise Refusal(f"A formula cannot use itself: {circle}.")
        if name in self._faults:
            raise self._faults[name]
        if name not in self._terms and len(within) < _LONGEST_CHAIN:
            try:
                self._compile(name, (*within, name))
            except Refusal as refusal:
                self._faults[name] = refusal
                raise
        if len(within) + self._chains.get(name, 1) > _LONGEST_CHAIN:
            raise Refusal(f"Formulas may rest on each other {_LONGEST_CHAIN} deep.")
        return self._terms[name]

    def _compile(self, name: str, within: tuple[str, ...]) -> None:
        def referred(words: str) -> Term:
            found = words if words in self.typed else self.tunnel.column_called(words)
            if found in self.typed:
                return Term(found, Unit.of(self.compiled(found, within)[1]))
            if found is None and self.tunnel.row_count:
                raise Refusal(f"This tunnel has no column called {words}.")
            if found is None and not (kind_of(words) or self.tunnel.tag(words)):
                raise Refusal(f"“{words}” is not a channel, nor a tag of this tunnel.")
            if (found := found or words) == "ground_class":
                raise Refusal("The ground class is not a number.")
            return Term(found, Unit.of("s" if found == "time" else self.tunnel.unit(found)))

        if (formula := self.typed.get(name)) is None:
            raise Refusal(f"The formula {name} has been removed.")
        term = expressions.parse(formula.expression, referred, self._constants)
        self._terms[name] = expressions.in_unit(term, formula.unit)
        used = expressions.names_in(term.tree)
        self._chains[name] = 1 + max((self._chains.get(other, 0) for other in used), default=0)

    @cached_property
    def _constants(self) -> dict[str, Callable[[], Term]]:
        def constant(name: str, value: float, unit: str, source: str) -> Term:
            if math.isnan(value):
                raise Refusal(f"“{name}” needs {source}. Give it under the tunnel's Settings.")
            plain = name == "pi"
            return Term(
                value * 1.0 if plain else ("abs", value), Unit.of(unit) or PURE, value**plain
            )

        known: dict[str, Callable[[], Term]] = {
            name: partial(constant, name, *facts) for name, facts in constants(self.tunnel).items()
        }
        return known | {
            name: partial(Term, _INDEX + name, Unit.of(unit) or PURE)
            for name, (_, unit, _) in DEFINITIONS.items()
        }


def check(formula: Formula) -> None:
    """Also settles its unit, and has it name each column as stored, which no new label changes."""
    tunnel, formulas = formula.tunnel, Formulas(formula.tunnel)
    tunnel.forget_names()
    formula.name = " ".join(formula.name.split())
    others = {name: each for name, each in formulas.typed.items() if each.pk != formula.pk}
    former = formulas.typed.keys() - others.keys()
    if not formula.name.isprintable() or formula.name[:1] in "_" or set("[]") & set(formula.name):
        raise Refusal("A formula's name cannot have square brackets, or begin with “_”.")
    taken = {header_key(name) for name in (*tunnel.columns, *others, *PLACES) if name not in former}
    if header_key(formula.name) in taken:
        raise Refusal(f"There is already a column called {formula.name}.")
    if len(others) >= MOST_FORMULAS:
        raise Refusal(f"A tunnel may have {MOST_FORMULAS} formulas.")
    for name in former - {formula.name}:
        check_unused(tunnel, name)
    formulas.typed = others | {formula.name: formula}
    formula.unit = formulas.compiled(formula.name)[1]
    before = Formulas(tunnel)
    for name in others:
        if (fault := formulas.fault(name)) and not before.fault(name):
            raise Refusal(f"That would break the formula {name}. {fault}")
    stored = expressions.REFERENCE.sub(
        lambda found: f"[{tunnel.column_called(found[1].strip()) or found[1]}]", formula.expression
    )
    formula.expression = stored if len(stored) <= 500 else formula.expression


def check_unused(tunnel: Tunnel, name: str) -> None:
    users = [
        f"The formula {each}" for each in tunnel.formulas.all() if f"[{name}]" in each.expression
    ] + [f"The limit “{each}”" for each in tunnel.thresholds.filter(column=name)]
    if users:
        raise Refusal(f"{users[0]} uses {name}. Remove that first.")
