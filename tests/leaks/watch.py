"""Learns each secret as the product handles it, and keeps all that leaves this process or is written down."""

import logging
import sys
from pathlib import Path

from django.conf import settings
from django.core import signing
from django.core.handlers.base import BaseHandler
from django.db.backends.utils import CursorWrapper
from pydantic import SecretStr

from adminui.operations import queues
from adminui.reasons import Refused, catalogue
from adminui.secretstore import store
from tests.leaks.haystack import Haystack

ROOT = f"{Path(__file__).parents[2]}/"
PRODUCT = (f"{ROOT}adminui/", f"{ROOT}agenthost/")
NO_ORIGIN = ("adminui/audit/models", "adminui/demo")
"""These read a stored refusal back, or make sample data."""


class Watch(logging.Handler):
    def __init__(self, patch):
        super().__init__()
        self.seen, self.secrets = Haystack(), {}
        self._patch = patch
        self._before(SecretStr, "__init__", lambda _, secret_value: self.plant(secret_value, _caller()))
        self._before(store, "put", lambda name, secret: self.plant(secret.get_secret_value(), f"the store's {name}"))
        self._before(CursorWrapper, "_execute", self._statement)
        self._before(CursorWrapper, "_executemany", self._statement)
        self._before(queues._sender, "submit", lambda _, *message: self.seen.add("broker message", "", message))
        # Sessions and flash messages are compressed, which would hide a secret from the search.
        self._before(signing.Signer, "sign_object", lambda _, value, **options: self.seen.add("session", "", value))
        self._watch_refusals()
        self._watch_replies()
        self._watch_logs()

    def plant(self, value, origin):
        if isinstance(value, str):
            self.secrets.setdefault(value, origin)
        return value

    def leaks(self):
        for key in settings.HOME.glob("*.key"):
            self.plant(key.read_text(), key.name)
        return self.seen.find(self.secrets)

    def _before(self, owner, name, note):
        real = getattr(owner, name)

        def noted(*arguments, **options):
            note(*arguments, **options)
            return real(*arguments, **options)

        self._patch.setattr(owner, name, noted)

    @property
    def reasons(self):
        """Of refusals that were raised, saved or shown. One that is only kept ready for a timeout does not count."""
        used = (each for each in self._made if each.__traceback__ or hasattr(each, "was_read"))
        return {each.reason.code for each in used} & catalogue().keys()

    def _watch_refusals(self):
        self._made = []

        def made(refusal, reason, detail=""):
            self.seen.add("refusal", reason.code, detail)
            source = _caller()
            if source.startswith("adminui/") and not source.startswith(NO_ORIGIN):
                self._made.append(refusal)

        def read(refusal):
            refusal.was_read = True
            return vars(refusal)["detail"]

        self._before(Refused, "__init__", made)
        detail = property(read, lambda refusal, text: vars(refusal).update(detail=text))
        self._patch.setattr(Refused, "detail", detail, raising=False)

    def _statement(self, cursor, sql, values=None, *more):
        if sql.startswith(("INSERT", "UPDATE")):
            values = [getattr(value, "obj", value) for value in values or ()]  # PostgreSQL's JSON wrapper cuts its repr
            self.seen.add("database write", sql[:45], "\n".join(map(str, values)))

    def _watch_replies(self):
        real = BaseHandler.get_response

        def get_response(handler, request):
            reply, where = real(handler, request), f"{request.method} {request.path}"
            if reply.streaming and not request.path.startswith(settings.STATIC_URL):
                reply.streaming_content = self._passing(where, reply.streaming_content)
            self.seen.add("reply", where, reply.serialize_headers() + b"\n" + getattr(reply, "content", b""))
            return reply

        self._patch.setattr(BaseHandler, "get_response", get_response)

    def _passing(self, where, chunks):
        for chunk in chunks:
            self.seen.add("export", where, chunk)
            yield chunk

    def _watch_logs(self):
        """At the lowest level that can be set, through the product's own formatter."""
        root = logging.getLogger()
        self.formatter, self._level = root.handlers[0].formatter, root.level
        self._patch.setattr(root.handlers[0], "level", root.level)
        self._patch.setattr("logging.config.dictConfig", lambda config: None)  # a WSGI server sets Django up again
        root.addHandler(self)
        root.setLevel(logging.DEBUG)

    def emit(self, record):
        self.seen.add("log line", record.name, self.format(record))

    def stop(self):
        logging.getLogger().removeHandler(self)
        logging.getLogger().setLevel(self._level)


def _caller():
    """The nearest line of this project that is not the watch's own."""
    frame = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if file.startswith((*PRODUCT, f"{ROOT}tests/")) and file != __file__:
            return f"{file.removeprefix(ROOT)}:{frame.f_lineno}"
        frame = frame.f_back
    return "a library"
