import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from frontend.charts import figure
from frontend.charts.template import BLUE


@given(st.floats(1e-9, 1e12), st.sampled_from([-1, 1]))
def test_a_number_is_sent_with_five_significant_figures(size, sign):
    [sent] = figure.rounded([sign * size]).tolist()
    assert sent == float(f"{sent:.5g}")
    assert abs(sent - sign * size) <= 5.0001e-5 * size


def test_what_is_no_number_is_sent_as_a_gap():
    line = figure.line("Torque", [0, None, np.nan, np.inf, 1234.567], BLUE)
    [sent] = json.loads(figure.chart([line]).to_json())["data"]
    assert sent["y"] == [0, None, None, None, 1234.6]
