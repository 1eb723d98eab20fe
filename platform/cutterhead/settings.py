"""Django's settings. Whatever differs between installations comes from the environment."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

env = environ.Env()


def mailer(url: str) -> dict[str, Any]:
    given = env.email_url_config(url)
    options = {
        "smtp": {
            "host": given["EMAIL_HOST"] or "localhost",
            "port": given["EMAIL_PORT"],
            "username": given["EMAIL_HOST_USER"],
            "password": given["EMAIL_HOST_PASSWORD"],
            "use_tls": given.get("EMAIL_USE_TLS"),
            "use_ssl": given.get("EMAIL_USE_SSL"),
            "timeout": 10,
        },
        "filebased": {"file_path": given["EMAIL_FILE_PATH"]},
    }
    backend = given["EMAIL_BACKEND"]
    return {"BACKEND": backend, "OPTIONS": options.get(backend.split(".")[-2], {})}


SECRET_KEY = env.str("SECRET_KEY", default="")
CUTTERHEAD_URL = env.str("CUTTERHEAD_URL", default="http://127.0.0.1:8000").rstrip("/")
_address = urlsplit(CUTTERHEAD_URL)
ALLOWED_HOSTS = env.list(
    "ALLOWED_HOSTS", default=[_address.hostname, "localhost", "127.0.0.1", "[::1]"]
)
CSRF_TRUSTED_ORIGINS = [CUTTERHEAD_URL]
if _address.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "cutterhead.apps.CutterheadConfig",
    "frontend",
    "projects",
    "allauth",
    "allauth.account",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "frontend.guards.Guards",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "cutterhead.urls"
WSGI_APPLICATION = "cutterhead.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["frontend.formats", "frontend.tags", "django.templatetags.static"],
        },
    }
]

DATABASES = {
    "default": env.db("DATABASE_URL", default="postgres:///cutterhead")
    | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
}
# The ORM binds on the client, so this prepares only the statements of `projects.sql`.
DATABASES["default"].setdefault("OPTIONS", {})["prepare_threshold"] = 5
# A folder on the disk that holds the database, if this machine can see one.
DATABASE_DISK = env.str("CUTTERHEAD_DATABASE_DISK", default="")
PROJECT_QUOTA = env.float("CUTTERHEAD_PROJECT_GB", default=50) * 1e9
CACHES = {
    # Sign-in attempts are counted in PostgreSQL, so that a restart of the broker forgives none.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "process": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"
USE_I18N = False

CELERY_BROKER_URL = env.str("BROKER_URL", default="redis://127.0.0.1:6379/0")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5}
CELERY_IMPORTS = ["workers.tasks"]
CELERY_TASK_DEFAULT_QUEUE = "short"
CELERY_TASK_IGNORE_RESULT = True
# This cancels only tasks that are acknowledged late, and there are none. Left unset, it warns.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# A worker takes a message only when a process is free, so nothing waits behind a busy one.
CELERY_WORKER_DISABLE_PREFETCH = True
# `cutterhead worker` sets this from the setting for its queue.
JOBS_AT_ONCE = env.int("CUTTERHEAD_JOBS_AT_ONCE", default=2)

AUTH_USER_MODEL = "projects.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
ACCOUNT_ADAPTER = "frontend.pages.accounts.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ALLAUTH_TRUSTED_PROXY_COUNT = int(_address.scheme == "https")
MAILERS = {"default": mailer(env.str("EMAIL_URL", default="dummymail://"))}
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", default=f"cutterhead@{_address.hostname}")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "frontend.api.protocol.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "frontend.api.protocol.negotiation.ByAddress",
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "URL_FORMAT_OVERRIDE": None,
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "frontend.api.protocol.paging.Pages",
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "frontend.api.protocol.schema.Schema",
    "DEFAULT_THROTTLE_CLASSES": ["frontend.api.protocol.throttling.RequestRate"],
    "DEFAULT_THROTTLE_RATES": {"user": env.str("CUTTERHEAD_API_RATE", default="6000/minute")},
    "EXCEPTION_HANDLER": "frontend.api.protocol.errors.answer",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Cutterhead",
    "VERSION": "1",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Numbers are in channel units.",
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
DATA_UPLOAD_MAX_NUMBER_FILES = 500
# The mapping form has four fields for each of up to 5,000 columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 21_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20

STATIC_URL = "static/"
_plotly = find_spec("plotly")
assert _plotly is not None
assert _plotly.origin is not None
STATICFILES_DIRS = [("plotly", Path(_plotly.origin).parent / "package_data")]
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "cutterhead.logs.Formatter",
            "fmt": "%(asctime)s %(levelname)s %(name)s %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"workers": {"level": "INFO"}},
}
