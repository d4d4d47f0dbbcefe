import re
import socket

import pytest

from adminui.audit.models import Event
from adminui.reasons import Refused


def refusal(action, *arguments, **options):
    with pytest.raises(Refused) as raised:
        action(*arguments, **options)
    return raised.value.reason.code


def shown_reason(response):
    found = re.search(r'class="notice \w+" data-reason="(\w+)"', response.text)
    return found and found[1]


def events(subject):
    return list(Event.objects.filter(subject_id=str(subject.id)).order_by("seq").values_list("code", flat=True))


def closed_url():
    """A loopback port that was ours a moment ago, and on which nothing listens."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"
