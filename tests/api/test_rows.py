import time

import pytest

from tests.api.calls import table


def batch(*seconds):
    return {
        "rows": [{"Time": f"2026-03-01 08:00:{s:02}", "Torque [MNm]": 1 + s / 100} for s in seconds]
    }


@pytest.fixture
def address(tunnel):
    return f"/api/v1/tunnels/{tunnel.pk}/rows/"


def test_a_batch_can_be_sent_again(api, owner, address):
    client = api(owner)
    assert client.post(address, batch(0, 1, 2)).json()["rows_kept"] == 3
    again = client.post(address, batch(1, 2, 3)).json()
    assert (again["rows_kept"], again["rows_repeated"]) == (1, 2)
    assert [row["torque"] for row in client.get(address).json()["rows"]] == [1000, 1010, 1020, 1030]


def test_since_pages_through_every_row_once(api, owner, address):
    client, seen, query = api(owner), [], {"limit": 4}
    client.post(address, batch(*range(10)))
    while (page := client.get(address, query).json())["rows"]:
        seen += [row["time"][17:19] for row in page["rows"]]
        query["since"] = page["since"]
    assert seen == [f"{second:02}" for second in range(10)]
    assert page["since"] == query["since"]


def test_a_range_is_read_in_the_tunnels_time_zone(api, owner, tunnel, address):
    client = api(owner)
    client.patch(f"/api/v1/tunnels/{tunnel.pk}/", {"time_zone": "Asia/Shanghai"})
    client.post(address, batch(*range(10)))
    query = {"start": "2026-03-01 08:00:02", "end": "2026-03-01T00:00:03Z", "column": "time"}
    assert table(client.get(address[:-1] + ".csv", query)).to_dict(as_series=False) == {
        "time": ["2026-03-01T08:00:02+08:00", "2026-03-01T08:00:03+08:00"]
    }


def test_since_follows_a_falling_chainage(api, owner, tunnel, upload, address):
    upload(tunnel, "Chainage,Torque\n900,100\n898,110\n896,120\n")
    page = api(owner).get(address, {"since": "900"}).json()
    assert ([row["chainage"] for row in page["rows"]], page["since"]) == ([898, 896], "896.0")


@pytest.mark.parametrize(
    "sent", [{}, {"rows": []}, {"rows": [1]}, {"rows": "x"}, [], {"rows": [{}]}]
)
def test_a_bad_batch_gets_the_one_error_shape(api, owner, tunnel, address, sent):
    refused = api(owner).post(address, sent)
    assert refused.status_code == 400
    assert {"code", "detail"} <= refused.json().keys() <= {"code", "detail", "fields"}
    assert not tunnel.chunks.exists()


def test_a_batch_over_the_limit_is_refused_whole(api, owner, tunnel, address):
    refused = api(owner).post(address, {"rows": [{"Torque": n} for n in range(10_001)]})
    assert "10,000" in refused.json()["detail"]
    assert not tunnel.chunks.exists()


def test_a_request_over_the_size_limit_is_refused_unread(api, owner, tunnel, address):
    client = api(owner)
    assert client.post(address, batch(0), CONTENT_LENGTH=str(2**26)).status_code == 413
    logs = f"/api/v1/tunnels/{tunnel.pk}/logs/"
    refused = client.post(logs, {}, format="multipart", CONTENT_LENGTH=str(3 * 2**30))
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")


def test_a_row_from_a_clock_gone_wrong_is_refused(api, owner, address):
    client = api(owner)
    client.post(address, batch(0))
    wrong = {"rows": [{"Time": "2089-01-01 00:00:00", "Torque [MNm]": 1}]}
    assert "clock" in client.post(address, wrong).json()["detail"]
    assert len(client.get(address).json()["rows"]) == 1


@pytest.mark.parametrize("settled", [True, False])
def test_a_sustained_overload_is_stored_and_raises_an_alert(
    api, owner, project, tunnel, sweep, settled
):
    tunnel.machine = project.machines.create(name="M", max_torque=5000)
    tunnel.save()
    client, start = api(owner), time.time() - 600

    def post(torque, first):
        rows = [{"time": start + first + n, "torque": torque, "thrust": 9000} for n in range(10)]
        return client.post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": rows}).json()

    if settled:
        post(3000, 0)
    assert post(8000, 10)["rows_kept"] == 10
    sweep()
    assert "8,000 kN·m" in tunnel.alerts.get().message
    assert post(9e9, 20)["rows_kept"] == 10


@pytest.mark.parametrize(
    ("answer", "torque"),
    [
        ({"confirmed": True}, 2e6),
        ({"mapping": {"Torque": {"channel": "torque", "confirmed": True}}}, 2e6),
        ({"mapping": {"Torque": {"channel": "torque", "unit": "N*m"}}}, 2000),
    ],
)
def test_a_doubt_about_a_new_column_can_be_answered(api, owner, tunnel, answer, torque):
    client, address = api(owner), f"/api/v1/tunnels/{tunnel.pk}/rows/"
    rows = [{"time": 1.7e9 + n, "Torque": 2e6} for n in range(20)]
    assert '"confirmed": true' in client.post(address, {"rows": rows[:10]}).json()["detail"]
    for batch in (rows[:10], rows[10:]):
        assert client.post(address, {"rows": batch, **answer}).status_code == 200
    assert [row["torque"] for row in client.get(address).json()["rows"]] == [torque] * 20
    other = {"Torque": {"channel": "torque", "unit": "MN*m"}}
    assert "mend" in client.post(address, {"rows": rows, "mapping": other}).json()["detail"]
