from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class OperationsConfig(AppConfig):
    name = "adminui.operations"

    def ready(self) -> None:
        """Importing a package's `tasks` registers its operations, duty handlers and periodic work."""
        autodiscover_modules("events", "tasks")
