import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cutterhead.settings")

application = get_wsgi_application()

# Once, before the server forks, so that no process has to load the pages for its first request.
import_module("cutterhead.urls")
