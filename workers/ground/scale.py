"""The order of ground classes, from the best ground to the worst."""

import numpy as np

from projects.reading.labels.classes import GRADES, SCHEMES
from workers.ground.arrays import Array

# Any rock tunnel may meet these. Class I is rare, and most codes of practice have no VI.
_USUAL_GRADES = ("II", "III", "IV", "V")


def completed(classes: list[str]) -> list[str]:
    """With the rock classes that are not mapped yet, since the ground ahead may be of those."""
    if classes and set(classes) <= set(GRADES):
        return [grade for grade in GRADES if grade in classes or grade in _USUAL_GRADES]
    return classes


def is_ordered(classes: list[str]) -> bool:
    """They are those of a standard scheme, in its order, or they are numbers."""
    return all(name.isdecimal() for name in classes) or any(
        classes == [name for name in scheme.classes if name in classes]
        for scheme in SCHEMES.values()
    )


def steps_apart(classes: int, ordered: bool) -> Array:
    """Between each two classes. Where there is no order, all are neighbours."""
    apart = np.abs(np.subtract.outer(range(classes), range(classes)))
    return apart if ordered else np.minimum(apart, 1)
