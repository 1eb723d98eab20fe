import secrets
from contextlib import closing

import psycopg
import pytest

from benchmarks.client import Client, drive


@pytest.fixture
def own_servers(running_servers):
    """The settings of an operator who brings an empty database and a broker."""
    name = f"own_{secrets.token_hex(4)}"
    with psycopg.connect(running_servers["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return {
        "DATABASE_URL": running_servers["DATABASE_URL"].replace("/postgres?", f"/{name}?"),
        "BROKER_URL": running_servers["BROKER_URL"] + "?virtual_host=1",
    }


@pytest.fixture(scope="session")
def contractor(installation):
    with closing(Client(installation, "contractor@example.org")) as client:
        yield client


@pytest.fixture(scope="session")
def mapped_tunnel(contractor):
    """The address of a tunnel with enough rings and labels for a ground study."""
    return contractor.add_tunnel("Mapped", *drive(rings=60, step=30))
