"""Points Django at a throwaway PostgreSQL and Valkey, which start when a test first needs them.

Django is set up here rather than in pyproject.toml, because pytest-django would then read the
settings before this file has replaced the developer's own DATABASE_URL.
"""

import atexit
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django
import hypothesis
import pytest
from django.conf import settings
from threadpoolctl import threadpool_limits

from cutterhead.local.home import Home
from cutterhead.local.product import ONE_THREAD
from cutterhead.local.programs import provide_openmp
from cutterhead.local.servers import servers
from tests.installation import Installation, without_product_settings

pytest_plugins = ["tests.browser", "tests.fixtures"]

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None)
hypothesis.settings.load_profile("repeatable")

if settings.configured:
    raise pytest.UsageError("Unset DJANGO_SETTINGS_MODULE: the tests bring their own database.")

_cleanup = ExitStack()
atexit.register(_cleanup.close)
_home = Home(Path(_cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cutterhead-test-"))))
_servers = _cleanup.enter_context(servers(_home, _cleanup.enter_context(_home.claim()), given={}))

for _name in os.environ.keys() - without_product_settings(os.environ).keys():
    del os.environ[_name]
os.environ.update(
    _servers.settings | ONE_THREAD,
    CUTTERHEAD_HOME=str(_home.path),
    DJANGO_SETTINGS_MODULE="cutterhead.settings",
)
threadpool_limits(1)  # for the libraries that a plugin has loaded already
provide_openmp()
django.setup()
del os.environ["DJANGO_SETTINGS_MODULE"]  # each of pytest-xdist's processes comes through here anew


@pytest.fixture(scope="session")
def running_servers():
    """The settings that lead to this test run's PostgreSQL and Valkey."""
    _servers.start()
    return _servers.settings


@pytest.fixture(scope="session")
def django_db_modify_db_settings(running_servers):
    """pytest-django asks for this just before it makes the test database."""


@pytest.fixture(scope="session")
def installation():
    """A real `cutterhead up`, shared by the whole run. It has its own database."""
    with Installation() as running:
        yield running
