from django.apps import AppConfig


class SecretStoreConfig(AppConfig):
    name = "adminui.secretstore"

    def ready(self) -> None:
        from adminui.secretstore import events  # noqa: F401
