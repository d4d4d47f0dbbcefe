"""Settings come from the environment; docs/settings.md lists them."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.utils.functional import SimpleLazyObject

from adminui import environment, home, logs, production
from adminui.environment import count, flag, items, minutes, text, variable

django_stubs_ext.monkeypatch()

HOME = home.folder()
DEMO = (HOME / home.DEMO_MARKER).exists()

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

# Addresses. Without an origin, `serve` and `demo` fill in the loopback one that they listen on.

ORIGIN: str = text("ORIGIN").rstrip("/")
POD_CALLBACK_ORIGIN: str = text("POD_CALLBACK_ORIGIN").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS += [host for origin in (ORIGIN, POD_CALLBACK_ORIGIN) if (host := urlsplit(origin).hostname)]
CSRF_TRUSTED_ORIGINS = [ORIGIN] if ORIGIN else []

# Keys

SECRET_KEY = text("SESSION_KEY") or SimpleLazyObject(lambda: home.key_file(HOME / "session.key"))
ENCRYPTION_KEY: str = text("ENCRYPTION_KEY")
AUDIT_SIGNING_KEY: str = text("AUDIT_SIGNING_KEY")

# Secret store; see docs/secret-stores.md. The demo never touches that of a real installation.

SECRET_STORE: str = "database" if DEMO else text("SECRET_STORE", "database").lower()
VAULT: dict[str, str] = {
    "url": text("VAULT_URL").rstrip("/"),
    "mount": text("VAULT_MOUNT", "secret").strip("/"),
    "prefix": text("VAULT_PREFIX").strip("/"),
    "namespace": text("VAULT_NAMESPACE"),
    "ca_bundle": text("VAULT_CA_BUNDLE"),
    "token": os.environ.get("WARMGATE_VAULT_TOKEN", "").strip(),
    "token_file": text("VAULT_TOKEN_FILE"),  # read at each sign-in, as Vault Agent replaces it
    "role": text("VAULT_ROLE"),
    "auth_mount": text("VAULT_AUTH_MOUNT", "kubernetes").strip("/"),
    "jwt_path": text("VAULT_JWT_PATH", "/var/run/secrets/kubernetes.io/serviceaccount/token"),
}
AZURE: dict[str, str] = {
    name: text(f"AZURE_{name.upper()}")
    for name in ("url", "prefix", "credential", "tenant_id", "client_id", "client_secret", "deletion")
}

# Runs

POOL_SIZE: int = count("POOL_SIZE", 2)
MAX_LIVE_RUNS: int = count("MAX_LIVE_RUNS", 20)
RUN_IDLE_MINUTES: float = minutes("RUN_IDLE_MINUTES", 30)
RUN_MAX_MINUTES: float = minutes("RUN_MAX_MINUTES", 240)
TRANSCRIPT_DAYS: int = count("TRANSCRIPT_DAYS", 0)  # 0 keeps them
SHARED_WORKSPACE_ROOTS: list[str] = [f"{HOME}-workspaces"] if DEMO else items("SHARED_WORKSPACE_ROOTS")
LOCAL_POD_ENVIRONMENT = environment.for_local_pods()

# Database and broker. The demo never touches those of a real installation.

if DEMO or not variable("DATABASE_URL"):
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / home.DATABASE}}
else:
    DATABASES = {"default": environment.database(variable("DATABASE_URL"))}
DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        # A deferred transaction that later writes fails at once when another writer got there first.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "accounts_cache"}
}
# It holds the counts of failed sign-ins. Past its size it drops entries, so a flood of names could lift a lock-out.
CACHES["default"]["OPTIONS"] = {"MAX_ENTRIES": 100_000}
BROKER_URL: str = ("" if DEMO else variable("CELERY_BROKER_URL")) or "memory://localhost/"

# Django

DEBUG = False  # its error pages print what was posted, secrets included
DEFAULT_EXCEPTION_REPORTER = "adminui.web.debug.SilentReporter"
ROOT_URLCONF = "adminui.urls"
INSTALLED_APPS = [
    "adminui.demo",
    "adminui.console",
    "adminui.runs",
    "adminui.capabilities",
    "adminui.identity",
    "adminui.accounts",
    "adminui.web",
    "adminui.operations",
    "adminui.secretstore",
    "adminui.audit",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_filters",
    "django_htmx",
    "ninja",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "adminui.web.middleware.RequestMiddleware",
    "adminui.accounts.access.AccessMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["adminui.web.components"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "adminui.web.navigation.frame",
                "adminui.accounts.access.abilities",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
TIME_ZONE: str = environment.time_zone("TIME_ZONE")
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
LOGGING = logs.config(as_json=flag("LOG_JSON"), level=environment.log_level("LOG_LEVEL"))

# Sign-in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["adminui.accounts.sessions.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "adminui.accounts.signin.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_PRESERVE_USERNAME_CASING = False
ACCOUNT_RATE_LIMITS = {
    "login": None,
    "login_failed": "10/m/ip,5/5m/key",
    "change_password": "5/m/user",
    "sso": "60/m/ip",
}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
SOCIALACCOUNT_ADAPTER = "adminui.accounts.sso.Adapter"
OIDC: dict[str, str] = {
    "issuer": text("OIDC_ISSUER").rstrip("/"),
    "client_id": text("OIDC_CLIENT_ID"),
    "client_secret": text("OIDC_CLIENT_SECRET"),
    "name": text("OIDC_NAME", "single sign-on"),
    "scopes": text("OIDC_SCOPES", "openid profile email"),
    "groups_claim": text("OIDC_GROUPS_CLAIM", "groups"),
}
OIDC_GROUPS: dict[str, list[str]] = {
    role: items(f"OIDC_{role.upper()}_GROUPS") for role in ("admin", "operator", "auditor", "support")
}
SESSION_ENGINE = "adminui.accounts.sessions"
SESSION_COOKIE_AGE = 12 * 60 * 60
# Cookies ignore the port, so a demo would otherwise sign its user out of a real console on the same machine.
SESSION_COOKIE_NAME = "demosessionid" if DEMO else "sessionid"

# Browser security

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = ORIGIN.startswith("https://")
CSRF_FAILURE_VIEW = "adminui.web.errors.stale_form"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {"default-src": [SELF], "base-uri": [NONE], "frame-ancestors": [NONE], "object-src": [NONE]}
}

# Kubernetes, replicas and the TLS proxy

KUBERNETES = production.kubernetes(demo=DEMO)
SERVING = production.serving(ORIGIN)
production.adjust(globals())
