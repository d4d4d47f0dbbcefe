from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "adminui.console"

    def ready(self) -> None:
        from adminui.console import checks  # noqa: F401
