"""Django's settings. docs/reference/environment.md lists the environment variables read here."""

import hashlib
import re
import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any

import django_stubs_ext
from cryptography.fernet import Fernet

from dashboard import installation
from dashboard.accounts.oidc.config import read_oidc_config, read_passwords_switch
from dashboard.installation import SetupError, stored_key, variable

# Lets annotations subscript Django's generic classes at run time.
django_stubs_ext.monkeypatch()

DEBUG = False

DATA_DIR = installation.make_data_dir()
# Names the disk that holds a run's workspace, whichever worker process serves it.
DATA_FOLDER_ID = stored_key(DATA_DIR / "folder.id", lambda: secrets.token_hex(8))
PROTECTED_PATHS = installation.protected_paths()
WORKSPACE_ROOTS = installation.workspace_roots()
SESSION_OPENER = variable("HOOKBOARD_SESSION_OPENER")

_launches = variable("HOOKBOARD_LAUNCHES_PER_MINUTE") or "600"
if not re.fullmatch("[1-9][0-9]{0,8}", _launches):
    raise SetupError("HOOKBOARD_LAUNCHES_PER_MINUTE must be a whole number from 1, such as 600.")
LAUNCHES_PER_MINUTE = int(_launches)

SECRET_KEY = variable("HOOKBOARD_SECRET_KEY") or stored_key(
    DATA_DIR / "secret.key", lambda: secrets.token_urlsafe(50)
)
# Apart from SECRET_KEY, so that signing everyone out does not lose the stored secrets.
ENCRYPTION_KEY = variable("HOOKBOARD_ENCRYPTION_KEY") or stored_key(
    DATA_DIR / "encryption.key", lambda: Fernet.generate_key().decode()
)
try:
    Fernet(ENCRYPTION_KEY)
except ValueError as error:
    raise SetupError(
        "HOOKBOARD_ENCRYPTION_KEY (or encryption.key in the data folder) must be 32 bytes in "
        "base64. Put it back, or remove it and let `hookboard restore` bring a backup's. For a new "
        "installation, make one with: openssl rand -base64 32"
    ) from error

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "hooks_registry",
    "sessions",
    "sessions.review.search",
    "dashboard",
    "dashboard.accounts",
    # After the dashboard, whose audit must hear of a wrong password before axes locks the account.
    "axes",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "dashboard.server.middleware.in_readers_zone",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "dashboard.accounts.middleware.SignInMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "dashboard.server.middleware.NotFoundMiddleware",
    "dashboard.server.middleware.in_one_thread",
]

ROOT_URLCONF = "dashboard.urls"
ASGI_APPLICATION = "dashboard.asgi.application"

# Each feature's folder may hold templates/, static/ and tags.py. In a template,
# `{% load runs %}` loads runs/tags.py, and `{% static "runs/page.js" %}` is runs/static/page.js.
_FEATURES = Path(__file__).parent
STATICFILES_DIRS = [(each.parent.name, each) for each in sorted(_FEATURES.glob("*/static"))]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": sorted(_FEATURES.glob("*/templates")),
        "APP_DIRS": True,
        "OPTIONS": {
            "libraries": {
                each.parent.name: f"dashboard.{each.parent.name}.tags"
                for each in _FEATURES.glob("*/tags.py")
            },
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.ui.navigation.navigation",
                "dashboard.accounts.context.ways_to_sign_in",
            ],
        },
    }
]

STATIC_URL = "/static/"

TIME_ZONE = "UTC"
USE_I18N = False

DATABASES: dict[str, dict[str, Any]] = {"default": installation.database()}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        # A deferred transaction that turns into a write fails at once instead of waiting.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
        ),
    }
else:
    DATABASES["default"]["ENGINE"] = "dashboard.server.postgresql"
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        # A server that vanishes without a word must not hold a run for a quarter of an hour.
        "tcp_user_timeout": 20_000,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        **DATABASES["default"].get("OPTIONS", {}),
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = installation.redis_url()
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_connect_timeout": 2, "max_connections": 1000}]
        },
    }
}

CELERY_BROKER_URL = installation.broker_url(REDIS_URL)
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 10}
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "hookboard"
CELERY_TASK_IGNORE_RESULT = True
# The reaper sends a queued run again, so a launch never waits for an absent Redis.
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0, "interval_max": 0}
# A late acknowledgement would start a long run a second time.
CELERY_TASK_ACKS_LATE = False
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_DISABLE_PREFETCH = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "sign_in"
OIDC = read_oidc_config()
PASSWORDS = read_passwords_switch(OIDC)
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
# By name alone: behind a proxy, an address is either everyone's or whatever a header claims.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_CLIENT_IP_CALLABLE = lambda request: None  # noqa: E731
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS = ["current", "again", "csrfmiddlewaretoken"]
# The sign-in page words a lock-out itself, in place of the middleware; W006 wants addresses.
SILENCED_SYSTEM_CHECKS = ["axes.W002", "axes.W006"]

# The address people type, when a proxy stands in front.
PUBLIC_URL = variable("HOOKBOARD_URL").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += variable("HOOKBOARD_ALLOWED_HOSTS").replace(",", " ").split()
CSRF_TRUSTED_ORIGINS = []
if PUBLIC_URL:
    _public = installation.split_url("HOOKBOARD_URL", PUBLIC_URL.lower())
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise SetupError("HOOKBOARD_URL must look like https://hookboard.example.com (no path).")
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", _public.netloc))
    CSRF_TRUSTED_ORIGINS.append(_public.geturl())
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

# Browsers share cookies between ports, so each installation names its own.
_installation = hashlib.sha256(f"cookie names:{SECRET_KEY}".encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"hookboard_session_{_installation}"
CSRF_COOKIE_NAME = f"hookboard_csrf_{_installation}"
CSRF_FAILURE_VIEW = "dashboard.accounts.views.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "font-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# For attachments in base64. dashboard/server/admission.py holds other requests to less.
DATA_UPLOAD_MAX_MEMORY_SIZE = 36 * 1024 * 1024
# A form with many rows has several fields for each.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

KEEP_WORKSPACES = installation.days("HOOKBOARD_KEEP_WORKSPACES_DAYS")
KEEP_TRANSCRIPTS = installation.days("HOOKBOARD_KEEP_TRANSCRIPTS_DAYS")
KEEP_DECISIONS = installation.days("HOOKBOARD_KEEP_DECISIONS_DAYS")
if KEEP_DECISIONS and not (KEEP_TRANSCRIPTS and KEEP_TRANSCRIPTS <= KEEP_DECISIONS):
    raise SetupError(
        "A transcript shows its decisions, so it cannot outlive them. Set "
        "HOOKBOARD_KEEP_TRANSCRIPTS_DAYS to HOOKBOARD_KEEP_DECISIONS_DAYS or less."
    )

LOG_FORMAT = variable("HOOKBOARD_LOG_FORMAT").lower() or "text"
if LOG_FORMAT not in ("text", "json"):
    raise SetupError("HOOKBOARD_LOG_FORMAT must be text or json.")
LOG_LEVEL = variable("HOOKBOARD_LOG_LEVEL").upper() or "WARNING"
if LOG_LEVEL not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise SetupError("HOOKBOARD_LOG_LEVEL must be debug, info, warning or error.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "sessions.base.log_masking.JsonFormatter"},
        "text": {
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
            "datefmt": "%Y-%m-%dT%H:%M:%SZ",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    # Libraries stay at warnings: their chatter holds frames, queries and sign-in links.
    "root": {"handlers": ["stderr"], "level": "ERROR" if LOG_LEVEL == "ERROR" else "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "dashboard": {"level": LOG_LEVEL},
        "sessions": {"level": LOG_LEVEL},
        "hooks_registry": {"level": LOG_LEVEL},
    },
}
