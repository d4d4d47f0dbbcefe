"""What a person or a program is told when it is refused."""

from django.utils.html import escape
from django.utils.timezone import now

from adminui.operations.models import Operation
from adminui.reasons import catalogue


def code_of(reply):
    return (reply.json()["reason"] or {}).get("code")


def assert_shown(client, url, code):
    """The page gives the reason's own sentence."""
    page, sentence = client.get(url), catalogue()[code].message.partition("`")[0]
    assert (page.status_code, escape(sentence) in page.text) == (200, True), f"{url} does not explain {code}"


def lose_patience(worker):
    """As if everything that waits had waited for as long as it may."""
    Operation.objects.filter(ended_at=None, deadline__isnull=False).update(deadline=now())
    worker.skip_ahead()
