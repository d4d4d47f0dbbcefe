"""Ways to break a worker on purpose, to show that the harness notices. Each is harmless until a fault strikes."""

from adminui.runs.models import Run, Turn


def forget_the_turn_was_sent():
    Turn.objects.filter(state=Turn.State.STREAMING).update(state=Turn.State.QUEUED)


def forget_configure_was_sent():
    Run.objects.filter(state=Run.State.LAUNCHING).update(configure_sent=False)
