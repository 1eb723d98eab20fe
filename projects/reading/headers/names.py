"""The channels that a header may name, by the vocabulary in channels.toml."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from projects.reading.channels import CHANNELS, TABLE
from projects.reading.values.units import expression, factor

POSITIONS = ("start", "middle", "end")
OTHER_PART = re.compile(TABLE["other_parts"]["pattern"])

_TAG = re.compile(
    r"^\s*(\[[^\]]*\d[^\]]*\]|\d+[:._ -]|[a-z]{1,3}[_.]?\d{2,}[\w.]*[: ])\s*(?=\D)", re.I
)
_BRACKETS = re.compile(r"[(\[{【〔]([^()\[\]{}【】〔〕]*)[)\]}】〕]")
# Where a PLC keeps a value, and as which type, says nothing of what it is.
_ADDRESS = re.compile(
    r"^(\[[^\]]*\](?=\w)|\\\\[^\\]+\\|ns=\d+;s=|(?-i:(l?r|u?d?i|d?w|f)(?=[A-Z][a-z]{2})))", re.I
)
_DATA_TYPE = re.compile(
    r"([\s_.:(\[-]{0,3}((?<!\d)(8|16|32|64)[ _-]?(bits?|位|ビット)|(?<![a-z])"
    r"(l?real|u?[dls]?int|integer|[dl]?word|float|double|single|u?long|u?short|(un)?signed"
    r"|[fiu](?=16|32|64))(16|32|64)?)){1,3}[)\]]?(?=\s*([(\[]|$))",
    re.IGNORECASE,
)
_PATH_STEP = re.compile(r".*?([\\/.:_|]+|(?<=\d)[ -]+)")
# These lead to several channels too, but to figures of them.
_STATISTIC = re.compile(r"((max|min)(imum)?|peak|std|stdev|rated|predicted|delta|diff)[\W_]")
_MAIN = {"torque", "thrust", "advance_speed", "penetration", "ring", "chainage"}
_UNIT_LIKE = re.compile(r"[/·*^%×]|\d\s*[a-z]|^[km]n", re.IGNORECASE)
_TOKEN = re.compile(r"[a-z]+|\d+|[^\W\da-z_]+")
_UMLAUTS = str.maketrans({"ä": "a", "ö": "o", "ü": "u"})
_LONGEST_HEADER = 100


class Header(NamedTuple):
    """A header without its tag and unit. ``aside`` is bracketed text that is no known word."""

    name: str
    unit: str | None
    aside: str | None


class Guess(NamedTuple):
    """A lower ``rank`` is better. A ``symbol`` is a letter or two, with no unit to bear it out."""

    kind: str
    unit: str | None
    rank: int
    symbol: bool = False
    position: str | None = None


@lru_cache(maxsize=16384)
def take_apart(header: str) -> Header:
    units, asides = [], []

    def bracketed(found: re.Match[str]) -> str:
        inside = found[1].strip()
        if expression(inside):
            units.append(inside)
        elif words(inside) is None:
            asides.append(inside)
        elif inside != "1":
            return f" {inside} "
        return " "

    plain = _TAG.sub("", unicodedata.normalize("NFKC", header))
    name = _BRACKETS.sub(bracketed, _DATA_TYPE.sub("", _ADDRESS.sub("", plain)))
    return Header(" ".join(name.split()), units[-1] if units else None, " ".join(asides) or None)


def plain_key(header: str) -> str:
    """A header's letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


def without_machine(headers: Sequence[str]) -> list[str]:
    """Tags such as Line2/S-1050/Thrust, without the steps of their path that name the machine.

    Those are the steps that lead to two or more of the main channels, which no one part has.
    """
    names = [_ADDRESS.sub("", header) for header in headers]
    below: dict[str, dict[int, str]] = defaultdict(dict)
    for index, name in enumerate(names):
        for step in islice(_PATH_STEP.finditer(name), 8):
            below[name[: step.end()]][index] = name[step.end() :]
    result = list(headers)
    for path, rests in below.items():
        last_step = re.sub(r".*[\W_](?=[^\W_])", "", path).lower()
        if len(rests) > 1 and not (OTHER_PART.search(path.lower()) or _STATISTIC.match(last_step)):
            known = {n: found for n, rest in rests.items() if (found := recognise(rest))}
            if len({found[0].kind for found in known.values() if not found[0].symbol} & _MAIN) > 1:
                # The 1 of TBM1.Torque is no motor's number.
                numbered = any(map(str.isdigit, path))
                for index, found in known.items():
                    if (numbered and not found[0].symbol) or not recognise(result[index]):
                        result[index] = rests[index]
    return result


def _tokens(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return _TOKEN.findall(spaced.casefold().translate(_UMLAUTS))


@cache
def _vocabulary() -> dict[str, str]:
    """Each spelling, and the word that it stands for."""
    phrases = (phrase for c in CHANNELS.values() for phrase in (*c.names, *c.symbols))
    vocabulary = {word: word for phrase in phrases for word in phrase.split()}
    for word, spellings in TABLE["words"].items():
        vocabulary |= {"".join(_tokens(spelling)): word for spelling in (word, *spellings)}
    return vocabulary


@lru_cache(maxsize=16384)
def words(name: str) -> frozenset[str] | None:
    """The fewest known words that spell all of a name, or None if none do."""
    tokens = _tokens(name)
    letters, edges = "".join(tokens), {0, *accumulate(map(len, tokens))}
    if len(letters) > _LONGEST_HEADER:
        return None
    vocabulary = _vocabulary()
    best: dict[int, tuple[str, ...]] = {0: ()}
    for start in range(len(letters)):
        if start not in best:
            continue
        for end in range(start + 1, min(len(letters), start + 20) + 1):
            piece = letters[start:end]
            word = "#" if piece.isdecimal() else vocabulary.get(piece)
            # Short Latin words turn up by chance inside longer ones.
            needed = 0 if len(piece) > 3 or not piece.isascii() else 2 if len(piece) == 1 else 1
            fits = word and (start in edges) + (end in edges) >= needed
            fits = fits and not (needed and len(piece) < 3 and start + 1 in edges - {end})
            if word and fits and (end not in best or len(best[start]) + 1 < len(best[end])):
                best[end] = (*best[start], word)
    return frozenset(best[len(letters)]) - {"filler"} if len(letters) in best else None


@cache
def _phrases() -> dict[frozenset[str], list[tuple[str, int, bool]]]:
    """For each set of words: the channels it names, with its rank and whether it needs a unit."""
    vocabulary = _vocabulary()
    phrases: dict[frozenset[str], list[tuple[str, int, bool]]] = {}
    for kind, channel in CHANNELS.items():
        for rank, phrase in enumerate((*channel.names, *channel.symbols)):
            key = frozenset(vocabulary[word] for word in phrase.split()) - {"filler"}
            phrases.setdefault(key, []).append((kind, rank, rank >= len(channel.names)))
    return phrases


@lru_cache(maxsize=16384)
def recognise(header: str, unit_below: str | None = None) -> tuple[Guess, ...]:
    """What a header may name, likeliest first. ``unit_below`` is from a row of units."""
    name, unit, aside = take_apart(header)
    unit = unit_below or unit
    if aside and not OTHER_PART.search(aside.lower()):
        guesses = _named(name, None)
        if guesses and guesses[0].kind in ("time", "ground_class", "counter"):
            return guesses
        if guesses and not unit and _UNIT_LIKE.search(aside):
            return (guesses[0]._replace(unit=aside, rank=guesses[0].rank + 1000),)
    if aside:
        return ()
    if unit and not expression(unit):
        guesses = _named(name, None)
        return tuple(guess._replace(unit=unit) for guess in guesses[:1])
    whole = _named(name, unit)
    if unit or (whole and not whole[0].symbol):
        return whole
    return next(filter(None, (_named(*pair) for pair in _with_unit_at_end(name))), whole)


def _with_unit_at_end(name: str) -> Iterator[tuple[str, str]]:
    for cut in range(max(1, len(name) - 16), len(name)):
        before, unit = name[:cut], name[cut:].strip(" _")
        apart = before[-1] in " _" or not before[-1].isascii()
        # After a letter or two, what follows is more likely the rest of a formula, as in T/P-m.
        if apart or (len(unit) > 1 and len(before.strip("-./*, ")) > 3):
            spellings = (unit, re.sub(r"[_ ](per[_ ])?", "/", unit))
            yield from ((before, spelling) for spelling in spellings if expression(spelling))


def _named(name: str, unit: str | None) -> tuple[Guess, ...]:
    if not (said := words(name)):
        return ()
    position = next((word for word in POSITIONS if word in said), None)
    penalty = 100 * (POSITIONS.index(position) + 1) if position else 0
    said -= set(POSITIONS)
    plain = said - {"total"}
    unnumbered = plain - {"#", "number"} if "#" in said else plain
    guesses: dict[str, Guess] = {}
    for key in dict.fromkeys((said, plain, unnumbered)):
        for kind, rank, needs_unit in _phrases().get(key, ()):
            channel = CHANNELS[kind]
            if "#" in said and "#" not in key and not channel.several:
                continue
            if unit and (factor(unit, channel.unit) is None or kind in ("ring", "ground_class")):
                continue
            if needs_unit and not unit and max(map(len, key)) > 2:
                continue
            symbol = needs_unit and not unit and "total" not in said
            guesses.setdefault(kind, Guess(kind, unit, rank + penalty, symbol, position))
        if guesses:
            break
    # With a unit, T (kN·m) is a torque; the time comes first only where nothing else fits.
    return tuple(
        sorted(guesses.values(), key=lambda g: (g.symbol, bool(unit) and g.kind == "time"))
    )


@lru_cache(maxsize=16384)
def family(header: str) -> str | None:
    """The channel whose pattern fits a header that no phrase accounts for."""
    plain = unicodedata.normalize("NFKC", header).casefold().translate(_UMLAUTS).replace("_", " ")
    for kind, channel in CHANNELS.items():
        if channel.pattern and re.search(channel.pattern, plain):
            return None if kind != "counter" and OTHER_PART.search(plain) else kind
    return None
