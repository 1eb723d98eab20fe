"""Hypothesis strategies for files that claim to be a w0."""

import json

from hypothesis import strategies as st

from workers.torque.ensemble.power_law import CHANNELS, SHAPE
from workers.torque.transfer.knowledge import KIND, MOST_VIEWS
from workers.torque.transfer.law import LARGEST_WEIGHT


def _exactly(part, count):
    return st.lists(part, min_size=count, max_size=count)


_weight = st.floats(-LARGEST_WEIGHT, LARGEST_WEIGHT) | st.sampled_from([-20, 0, 20])
_view = st.fixed_dictionaries(
    {
        "block_rows": st.integers(1, 10**6),
        "weights": _exactly(_exactly(_weight, SHAPE[1]), SHAPE[0]),
    }
)
_valid = st.fixed_dictionaries(
    {
        "kind": st.just(KIND),
        "format": st.just(1),
        "channels": st.builds(list, st.just(CHANNELS)),
        "rows": st.integers(1, 10**12),
        "step_seconds": st.none() | st.floats(1e-6, 1e9),
        "diameter": st.none() | st.floats(1e-6, 100),
        "views": st.lists(_view, min_size=1, max_size=MOST_VIEWS),
    }
)
_anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.just(10**400),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=6,
)


def _encode(value):
    return json.dumps(value).encode()


def change_a_part(draw, holder):
    while True:
        key = draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if (
            not holder[key]
            or not isinstance(holder[key], dict | list)
            or not draw(st.integers(0, 5))
        ):
            break
        holder = holder[key]
    if draw(st.integers(0, 3)):
        holder[key] = draw(_anything | st.sampled_from([0, 1, 1e-12, 99, -99, 1e17]))
    else:
        del holder[key]


@st.composite
def _with_a_part_changed(draw):
    change_a_part(draw, whole := draw(_valid))
    return _encode(whole)


@st.composite
def _with_bytes_changed(draw):
    data = draw(valid)
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.integers(0, 40)) :]


valid = _valid.map(_encode)
any_file = (
    valid | _with_a_part_changed() | _with_bytes_changed() | _anything.map(_encode) | st.binary()
)
