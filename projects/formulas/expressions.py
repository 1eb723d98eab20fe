"""A formula's text, as a tree of arithmetic on columns. The text is parsed, and never run."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from projects.errors import Refusal
from projects.formulas.dimensions import PURE, Unit

MOST_PARTS, _DEEPEST = 200, 60
REFERENCE = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_SPELLINGS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "≤": "<=", "≥": ">="}
)

# A number, a column's name, or an operation followed by its arguments.
type Tree = float | str | tuple[Any, ...]


def _comparing(test: np.ufunc) -> Callable[..., Any]:
    return lambda a, b: np.where(np.isnan(a + b), np.nan, test(a, b))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Lt": _comparing(np.less),
    "LtE": _comparing(np.less_equal),
    "Gt": _comparing(np.greater),
    "GtE": _comparing(np.greater_equal),
    "Eq": _comparing(np.equal),
    "NotEq": _comparing(np.not_equal),
    "abs": np.abs,
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
    "mean": lambda *parts: sum(parts) / len(parts),
    "where": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)),
    **{name: getattr(np, name) for name in ("sqrt", "log", "exp", "sin", "cos", "tan")},
}
FUNCTIONS = [name for name in _OPERATIONS if name.islower()]


class Term(NamedTuple):
    """`unit` is None if it is not known. A plain number takes that of whatever it is added to.

    `scale` is the product of the plain numbers that multiply it.
    """

    tree: Tree
    unit: Unit | None
    scale: float = 1.0

    def times(self, factor: float, unit: Unit) -> Term:
        return Term(self.tree if factor == 1 else ("Mult", self.tree, factor), unit, self.scale)


def evaluate(tree: Tree, values: Callable[[str], Any]) -> Any:
    if isinstance(tree, tuple):
        return _OPERATIONS[tree[0]](*(evaluate(part, values) for part in tree[1:]))
    return values(tree) if isinstance(tree, str) else np.float64(tree)


def names_in(tree: Tree) -> set[str]:
    if isinstance(tree, tuple):
        return set().union(*map(names_in, tree[1:]))
    return {tree} if isinstance(tree, str) else set()


def parse(
    text: str, column: Callable[[str], Term], constants: Mapping[str, Callable[[], Term]]
) -> Term:
    references: list[str] = []

    def numbered(found: re.Match[str]) -> str:
        references.append(found[1].strip())
        return f" _{len(references) - 1} "

    plain = " ".join(REFERENCE.sub(numbered, text).translate(_SPELLINGS).lower().split())
    try:
        # Python would take the rest for a comment, or a number for one of the references.
        if re.search(r"[^\w .,()+\-*/<>=!]", plain) or re.search(r"\b_", REFERENCE.sub(" ", text)):
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            root = ast.parse(plain, mode="eval").body
    except SyntaxError, ValueError, MemoryError, RecursionError:
        raise Refusal(
            "This cannot be read as a formula. Put each column in square brackets, as in "
            "[flow_out] - [flow_in], and write numbers with a point."
        ) from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(root)) > MOST_PARTS:
        raise Refusal(f"A formula may have {MOST_PARTS} parts. Split it in two.")

    def term(node: ast.expr, depth: int) -> Term:
        def inner(*nodes: ast.expr) -> list[Term]:
            return [term(each, depth + 1) for each in nodes]

        if depth > _DEEPEST:
            raise Refusal("This formula is nested too deeply. Split it in two.")
        match node:
            case ast.Constant(int() | float() as number) if abs(number) < 1e100:
                return Term(float(number), PURE, float(number))
            case ast.Name(name) if name[0] == "_" and name[1:].isdecimal():
                return column(references[int(name[1:])])
            case ast.Name(name) if name in constants:
                return constants[name]()
            case ast.Name(name):
                raise Refusal(f"“{name}” is not known. A column goes in square brackets: [{name}].")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                by = -1.0 if isinstance(sign, ast.USub) else 1.0
                return _apply("Mult", [Term(by, PURE, by), *inner(operand)])
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if _name(op) in _OPERATIONS:
                return _apply(_name(op), inner(a, b))
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                return _apply(name, inner(*arguments))
        raise Refusal(
            f"A formula may use + - * / ^, one comparison at a time, and {', '.join(FUNCTIONS)}. "
            "Write numbers with a point."
        )

    return term(root, 0)


def _name(operator: ast.AST) -> str:
    return type(operator).__name__


def _apply(operation: str, terms: list[Term]) -> Term:
    wanted = {"where": 3, **dict.fromkeys(("min", "max", "mean"), max(len(terms), 2))}
    if operation in FUNCTIONS and len(terms) != (count := wanted.get(operation, 1)):
        raise Refusal(f"{operation}() takes {count} value{'s' * (count > 1)}, parted by commas.")
    if all(_is_number(each) for each in terms):
        with np.errstate(all="ignore"):
            number = float(evaluate((operation, *(each.tree for each in terms)), float))
        if not math.isfinite(number):
            raise Refusal("A part of this formula has no value, as when dividing by zero.")
        return Term(number, PURE, number)
    first, last = terms[0], terms[-1]
    unit, scale = first.unit, first.scale
    match operation:
        case "Mult" | "Div":
            power = 1 if operation == "Mult" else -1
            unit = None if unit is None or last.unit is None else unit.times(last.unit, power)
            scale = scale * last.scale if power == 1 else scale / (last.scale or 1)
        case "Pow" | "sqrt":
            raised = 0.5 if operation == "sqrt" else last.tree
            if not isinstance(raised, float) or abs(raised) > 10:
                raise Refusal("A power must be a plain number from -10 to 10.")
            unit, scale = None if unit is None else PURE.times(unit, raised), 1
        case "log":
            unit, scale = PURE, 1
        case "exp" | "sin" | "cos" | "tan":
            terms, unit, scale = _alike([Term("", PURE), first])[1:], PURE, 1
        case "where":
            terms = [first, *_alike(terms[1:])]
            unit, scale = terms[1].unit, terms[1].scale
        case _:
            terms = _alike(terms)
            compares = operation not in ("Add", "Sub", *FUNCTIONS)
            unit, scale = (PURE, 1) if compares else (terms[0].unit, terms[0].scale)
    return Term((operation, *(each.tree for each in terms)), unit, scale)


def _is_number(term: Term) -> bool:
    return isinstance(term.tree, float) and term.unit == PURE


def _alike(terms: list[Term]) -> list[Term]:
    """All in the unit, and with the scale, of the first that has a unit."""
    measured = [each for each in terms if not _is_number(each)] or [Term("", None)]
    lead = next((each for each in measured if each.unit is not None), measured[0])
    alike = []
    for each in terms:
        if lead.unit is not None and each.unit is not None and not _is_number(each):
            if (factor := each.unit.factor_to(lead.unit)) is None:
                one, other = (str(unit) or "a pure number" for unit in (lead.unit, each.unit))
                raise Refusal(f"The units do not agree: {one} cannot be set against {other}.")
            if _converts(each.scale / (lead.scale or 1), factor):
                factor = 1
            each = each.times(factor, lead.unit)
        alike.append(Term(each.tree, lead.unit, lead.scale))
    return alike


def _converts(scale: float, factor: float) -> bool:
    """Whether the typed numbers change the unit already. A revolution is 1 here, and 2π there."""
    turns = (1, 2 * math.pi)
    return abs(scale) != 1 and any(
        math.isclose(abs(scale), factor * n, rel_tol=0.021) for n in turns
    )


def in_unit(term: Term, written: str) -> tuple[Tree, str]:
    """The tree that gives the term in the unit that was typed, and that unit, or else its own."""
    # The measures of a circle change no unit.
    plain = (1, 2 * math.pi, math.pi, math.pi / 4)
    unit, scaled = term.unit, not any(math.isclose(abs(term.scale), n) for n in plain)
    if unit is None or (written and written == str(unit)):
        return term.tree, written
    if (wanted := Unit.of(written)) is None:
        # A large or a small number is likely to change the unit, to one that cannot be told.
        if not 0.2 <= abs(term.scale) <= 5:
            return term.tree, ""
        if len(unit.powers) > 1 and (factor := unit.factor_to(PURE)):
            return term.times(factor, PURE).tree, ""
        return term.tree, str(unit) if len(str(unit)) <= 30 else ""
    factor = unit.factor_to(wanted)
    if factor is not None and (factor == 1 or not scaled):
        return term.times(factor, wanted).tree, written
    # A typed number may stand for an area or a density, and so have a unit of its own.
    if scaled and (factor is None or _converts(term.scale, factor)):
        return term.tree, written
    own = str(unit) or "a pure number"
    if factor is None:
        raise Refusal(f"This formula gives {own}, which cannot be turned into {written}.")
    raise Refusal(
        f"This formula gives {own}, unless its numbers are meant to turn that into {written}. "
        "Leave its unit empty, and convert it in a second formula."
    )
