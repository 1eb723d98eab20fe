"""Limits on the explorer, the grid, the ring sheet and the steering view."""

import numpy as np
import pytest

from tests.alerts.test_episodes import steady
from tests.logs.rows import text_of


@pytest.fixture
def see(tunnel, upload, browse, owner):
    """Three rings. The second has 2 minutes at 2.5 bar, and the third strays by 74 mm."""
    row = np.arange(300)
    rows = steady(
        300,
        10,
        chamber_pressure=np.where((row >= 120) & (row < 132), 2.5, 3.5),
        deviation_vertical=np.where(row == 250, -74, 10),
        deviation_horizontal=5,
    )
    upload(tunnel, text_of(rows))
    client = browse(owner)
    for level, below, first in (("red", 3, 2), ("amber", 3.2, "")):
        typed = {"column": "chamber_pressure", "level": level, "below": below, "first_ring": first}
        sent = {f"limit-{name}": value for name, value in typed.items()} | {"limit": ""}
        assert client.post(f"/tunnels/{tunnel.pk}/limits/", sent).status_code == 302
    return lambda path, **sent: (client.post if sent else client.get)(
        f"/tunnels/{tunnel.pk}/{path}", sent
    )


def test_the_explorer_draws_each_band_where_it_applies(see):
    _, amber, red = see("charts/channels.json?channel=chamber_pressure").json()["data"]
    assert (set(amber["y"]), red["y"]) == ({3.2}, [None] * 100 + [3] * 200)


def test_the_grid_and_the_sheet_show_the_ring_outside(see):
    grid, amber, red = see("charts/grid.json").json()["data"]
    assert (grid["z"], grid["meta"][1]) == ([[0, 2, 0]], "2/?series=1")
    assert (amber["x"], red["x"]) == ([], ["2"])
    assert see("rings/2/").text.count('<td class="n">2.0</td><td class="n">2.5</td>') == 2
    assert see("rings/1/").text.count("Within") == 1
    assert see("charts/ring.json?ring=2").json()["x"][-1] == pytest.approx(500)


def test_steering_is_held_against_its_tolerance(see):
    assert see("steering/", tolerance=50, level="red").status_code == 302
    page = " ".join(see("steering/").text.split())
    assert "reached -74 mm. It was out of tolerance 1 time, in 1 ring." in page
    assert len(see("charts/track.json").json()["layout"]["shapes"]) == 4


def test_a_named_tag_or_a_formula_joins_the_table_of_rings(see):
    see("columns/", tag="", **{"tag-column": "chamber_pressure", "tag-label": "Crown"})
    see("columns/", formula="", **{"formula-name": "Over", "formula-expression": "[Crown] - 2"})
    for name in ("chamber_pressure", "Over"):
        see("rings/", column=name, figure="min")
    page = see("rings/?sort=Over_min").text
    assert ("Crown (bar), least" in page, "<td>2.5</td><td>0.5</td>" in page) == (True, True)
