import numpy as np
import pytest

from projects.drive.indices import Specification
from tests.torque.test_whatif import confounded, grid
from workers.torque.whatif import what_if

# Rpm, penetration, torque and thrust. Torque over the root of penetration is 500, but in ring 2.
RINGS = [(5, 9, 1500, 8000), (9, 16, 800, 3000), (6, 16, 2000, 9900), (8, 9, 1500, 8100)]
RINGS += [(3, 12.25, 1750, 8200)] * 7 + [(5, 4, 1000, 7000)]


@pytest.mark.parametrize("place", ["Ring", "Chainage"])
def test_the_best_rings_bored_alike_and_passed_no_red_limit(
    api, browse, owner, tunnel, upload, place
):
    lines = [f"{n},{rpm},{p},{rpm * p},{T},{F}" for n, (rpm, p, T, F) in enumerate(RINGS, 1)]
    upload(tunnel, "\n".join([f"{place},RPM,Penetration,Advance speed,Torque,Thrust", *lines]))

    def best(by):
        found = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/next-ring/").json()
        assert (found["last"]["thrust"], found["alike"]) == (7000, 10)
        return [ring[place.lower()] for ring in found[by]]

    assert (best("fastest"), best("least_energy")) == ([3, 4, 1], [3, 5, 6])
    tunnel.thresholds.create(column="thrust", above=8050, level="amber", seconds=0)
    assert best("fastest") == [3, 4, 1]
    tunnel.thresholds.create(column="thrust", above=9000, level="red", seconds=0)
    assert (best("fastest"), best("least_energy")) == ([4, 1, 5], [5, 6, 7])
    page = browse(owner).get(f"/tunnels/{tunnel.pk}/next-ring/").text
    assert "The fastest made 72 mm/min, where the last made 20." in page
    assert "no experiment" in page
    drawn = browse(owner).get(f"/tunnels/{tunnel.pk}/charts/what-if.json").json()["data"]
    [marks] = [trace for trace in drawn if trace.get("name") == "Fastest in like ground"]
    assert (marks["x"], marks["y"]) == ([8, 5, 3], [72, 45, 36.75])


def test_a_tunnel_with_no_rows_has_no_next_ring(api, browse, owner, tunnel):
    assert api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/next-ring/").status_code == 409
    assert "needs a finished ring" in browse(owner).get(f"/tunnels/{tunnel.pk}/next-ring/").text


@pytest.mark.parametrize(
    ("limit", "of"), [("max_torque", "torque"), ("max_thrust", "thrust"), ("power", "power")]
)
def test_the_map_has_thrust_and_is_blank_past_a_limit(limit, of):
    log = confounded()
    log["thrust"] = 4000 * (log["advance_speed"] / log["rpm"]) ** 0.5
    free = what_if(log, Specification())
    penetration = np.array(free["advance_speed"])[:, None] / free["rpm"]
    assert np.nanmax(np.abs(grid(free, "thrust") / (4000 * penetration**0.5) - 1)) < 0.03
    assert free["thrust_score"]["mae"] < free["thrust_score"]["naive_mae"] / 5
    most = np.nanmean(grid(free, of))
    given = {limit: most}
    limited = what_if(log, max_power=given.pop("power", None), machine=Specification(**given))
    assert np.array_equal(limited["over_limit"], grid(free, of) > most)
    assert np.array_equal(~np.isnan(grid(limited, "energy_per_metre")), grid(free, of) <= most)
