from datetime import timedelta

import pytest
from django.utils import timezone

from cutterhead_client.feed.config import load
from projects.accounts import user_of_token


@pytest.mark.parametrize(
    ("source", "address", "meant"),
    [
        ("folder", 'D:\\Logs\\"Süd"', 'D:\\Logs\\"Süd"'),
        ("opcua", "plc:4840", "opc.tcp://plc:4840"),
        ("mqtt", "mqtts://broker", "mqtts://broker"),
    ],
)
def test_the_page_gives_a_configuration_that_the_feed_takes(
    tunnel, browse, editor, tmp_path, source, address, meant
):
    sent = browse(editor).post(
        f"/tunnels/{tunnel.pk}/feed/", {"source": source, "address": address}
    )
    (tmp_path / "feed.toml").write_bytes(sent.content)
    setup = load(tmp_path / "feed.toml")
    assert (setup.kind, setup.config.tunnel) == (source, tunnel.pk)
    assert meant in vars(setup.source).values()
    assert user_of_token(setup.config.token).token.project == tunnel.project


def test_the_tunnels_page_shows_a_feeds_health(tunnel, api, browse, editor):
    def shown(**health):
        if health:
            api(editor).post(
                f"/api/v1/tunnels/{tunnel.pk}/feeds/", {"name": "Cabin", "source": "mqtt", **health}
            )
        return browse(editor).get(tunnel.get_absolute_url()).text

    assert "is working" in shown(waiting=0)
    assert "trouble with its source: No connection" in shown(fault="No connection")
    assert "2 refused batches" in shown(fault="", refused=2)
    tunnel.feeds.update(seen_at=timezone.now() - timedelta(minutes=4))
    assert "has not been heard from" in shown()
