import atexit
import os
import shutil
import tempfile

os.environ["WARMGATE_HOME"] = tempfile.mkdtemp(prefix="warmgate-test-")
atexit.register(shutil.rmtree, os.environ["WARMGATE_HOME"], ignore_errors=True)
os.environ.pop("CELERY_BROKER_URL", None)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = (
    "true"  # Playwright's synchronous API keeps an event loop on the test's thread
)

from adminui.settings import *  # noqa: E402, F403
from adminui.settings import DATABASES, HOME  # noqa: E402

del os.environ["DATABASE_URL"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # otherwise each test client lists every static file
DATABASES["default"]["CONN_MAX_AGE"] = 0
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {
        "NAME": str(HOME / "test.sqlite3")
    }  # a file, so that threads share it as in `serve`
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
