"""Log set-up. An exception's text may quote a credential, so a traceback shows its type and frames."""

import traceback
from typing import Any

import structlog
from django.template import TemplateDoesNotExist, TemplateSyntaxError
from django.urls import NoReverseMatch
from structlog.typing import EventDict, ExcInfo

from adminui.reasons import Refused
from adminui.secretstore.shapes import masked

# The text of these is made of names from the source.
_QUOTABLE = (
    AttributeError,
    ImportError,
    NameError,
    NoReverseMatch,
    Refused,
    TemplateDoesNotExist,
    TemplateSyntaxError,
)


def safe_traceback(exc_info: ExcInfo) -> str:
    kind, error, frames = exc_info
    text = f": {error}" if isinstance(error, _QUOTABLE) else ""
    return f"Traceback (most recent call last):\n{''.join(traceback.format_tb(frames))}{kind.__name__}{text}"


def _mask_event(logger: object, level: str, entry: EventDict) -> EventDict:
    """Django's own lines quote a request's path and host."""
    return {**entry, "event": masked(str(entry["event"]))}


def config(*, as_json: bool, level: str) -> dict[str, Any]:
    renderer = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    )
    formatter = {
        "()": structlog.stdlib.ProcessorFormatter,
        "processors": [
            structlog.contextvars.merge_contextvars,
            _mask_event,
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.ExceptionRenderer(safe_traceback),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            renderer,
        ],
    }
    # These libraries log what they send and receive, or the text of what was raised.
    quiet = dict.fromkeys(["anthropic", "httpcore2", "httpx2", "openai", "urllib3"], "ERROR")
    quiet |= {"celery": "WARNING", "django.request": "ERROR", "waitress.queue": "ERROR"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
        "root": {"handlers": ["stderr"], "level": level},
        "loggers": {"django": {"handlers": []}} | {name: {"level": floor} for name, floor in quiet.items()},
    }
