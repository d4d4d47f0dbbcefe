from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "adminui.accounts"

    def ready(self) -> None:
        from adminui.accounts import signin  # noqa: F401
