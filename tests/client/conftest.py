import uuid

import pytest

from cutterhead_client import Client
from tests.client.site import Feed


@pytest.fixture(scope="session")
def token(installation):
    return installation.adduser(f"site-{uuid.uuid4().hex[:8]}@example.org")


@pytest.fixture
def client(installation, token, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Client(installation.url, token) as made:
        yield made


@pytest.fixture
def remote(client):
    """A new tunnel on the running installation."""
    return client.add_tunnel(client.add_project("Site"), "East drive")


@pytest.fixture
def start_feed(installation, token, remote, tmp_path):
    feeds = []

    def start(source, url=installation.url):
        feeds.append(Feed.of(tmp_path / "feed.toml", url, token, remote.id, source))
        return feeds[-1]

    yield start
    for feed in feeds:
        feed.kill()
        print(feed.output)
