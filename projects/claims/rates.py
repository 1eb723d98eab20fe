"""The contract's advance rate in each class of ground."""

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import ContractRate
from projects.reading.labels.classes import SCHEMES, classify


def by_class(ground: Ground) -> Floats:
    """Metres a day for each of `ground.classes`, or NaN. One more NaN stands for no class."""
    rates = ground.tunnel.contract_rates.all()
    given = {classify(rate.ground_class, ground.scheme): rate.metres_a_day for rate in rates}
    keys = (classify(spellings[0], ground.scheme) for spellings in ground.spellings.values())
    return np.array([*(given.get(key, np.nan) for key in keys), np.nan])


def check(rate: ContractRate) -> None:
    """Rates may come before the labels, and so before the scheme is known."""
    ground = Ground(rate.tunnel)
    scheme = ground.scheme if ground.classes or rate.tunnel.ground_scheme else "own"
    if (key := classify(rate.ground_class, scheme)) is None:
        raise Refusal(f"The scheme “{SCHEMES[scheme].label}” has no class “{rate.ground_class}”.")
    for other in rate.tunnel.contract_rates.exclude(pk=rate.pk):
        if classify(other.ground_class, scheme) == key:
            raise Refusal(f"That class has a rate already: {other}. Remove that one first.")
