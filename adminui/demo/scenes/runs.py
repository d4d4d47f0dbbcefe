from contextlib import ExitStack

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []


def start(running: ExitStack) -> None:
    pass


def seed() -> None:
    pass
