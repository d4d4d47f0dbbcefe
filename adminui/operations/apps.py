from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules


class OperationsConfig(AppConfig):
    name = "adminui.operations"

    def ready(self) -> None:
        """Importing a package's `tasks` registers its operations, duty handlers and periodic work."""
        autodiscover_modules("events", "tasks")
        connection_created.connect(_limit_idle_transactions)


def _limit_idle_transactions(connection: BaseDatabaseWrapper, **signal: object) -> None:
    """A process that freezes in a transaction would keep its locks for good, the audit chain's among them."""
    if connection.vendor == "postgresql":  # by a statement, as a pooler may refuse it as a start-up option
        connection.connection.execute("SET idle_in_transaction_session_timeout = '30s'")
