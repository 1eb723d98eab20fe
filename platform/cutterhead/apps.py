from importlib import import_module

from django.apps import AppConfig


class CutterheadConfig(AppConfig):
    name = "cutterhead"

    def ready(self) -> None:
        # Loaded here and not in __init__, so that the command line starts without Celery.
        import_module("cutterhead.celery")
