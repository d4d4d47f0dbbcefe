from importlib import import_module

from django.apps import AppConfig


class IdentityConfig(AppConfig):
    name = "adminui.identity"

    def ready(self) -> None:
        import_module(f"{self.name}.exports.models")
