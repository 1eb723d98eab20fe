import os
from importlib import import_module
from typing import Any

from django.core.wsgi import get_wsgi_application

from frontend.bodies import accept_chunks

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cutterhead.settings")

_django = get_wsgi_application()

# Once, before the server forks, so that no process has to load the pages for its first request.
import_module("cutterhead.urls")


def application(environ: dict[str, Any], start_response: Any) -> Any:
    accept_chunks(environ)
    return _django(environ, start_response)
