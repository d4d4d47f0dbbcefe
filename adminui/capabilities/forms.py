import re
from typing import Any

from django import forms
from pydantic import SecretStr

from adminui.capabilities import byok
from adminui.capabilities.models import GitHubApp, Provider, Repository, byok_kinds
from adminui.clients.github import PUBLIC
from adminui.web.forms import Form, SecretField
from agenthost.providers import TYPES
from agenthost.wire.addresses import keeps_secrets


class _TypeSelect(forms.Select):
    def create_option(self, name: str, value: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        """The style sheet hides the fields that the chosen type does not take."""
        option = super().create_option(name, value, *arguments, **options)
        option["attrs"]["data-takes"] = " ".join(TYPES[value].takes)
        return option


class _AddressInput(forms.TextInput):
    def format_value(self, value: Any) -> str | None:
        """A refused URL comes back without the parts that may be a credential."""
        return re.sub(r"^(\w+://)?.*@", r"\1", re.split(r"[?#](?!.*@)", str(value or ""))[0].strip()) or None


def _address(label: str, help_text: str, **options: Any) -> forms.CharField:
    widget = _AddressInput({"inputmode": "url", "spellcheck": "false"})
    return forms.CharField(label=label, max_length=450, widget=widget, help_text=help_text, **options)


def _last_used(rows: Any, column: str) -> str:
    return rows.exclude(**{column: ""}).order_by("-pk").values_list(column, flat=True).first() or ""


def _github_address() -> forms.CharField:
    return _address(
        "GitHub address",
        "`https://github.com`, or the address of your GitHub Enterprise.",
        initial=lambda: _last_used(GitHubApp.objects, "web_url") or _last_used(Provider.objects, "web_url") or PUBLIC,
    )


def _provider_name(initial: str = "") -> forms.CharField:
    return forms.CharField(max_length=64, initial=initial, help_text="Operators choose it by this name at launch.")


class ProviderForm(Form):
    kind = forms.ChoiceField(label="Type", choices=byok_kinds, widget=_TypeSelect)
    base_url = _address(
        "URL", "Such as `https://api.openai.com/v1`, `https://NAME.openai.azure.com` or `https://api.anthropic.com`."
    )
    in_cluster = forms.BooleanField(
        label="This is an in-cluster address",
        required=False,
        help_text="Allows plain `http://` to a private address. The key then crosses your network unencrypted.",
    )
    model = forms.CharField(max_length=200, help_text="For Azure, the name of the deployment.")
    api_key = SecretField(label="API key", required=False, help_text="Stored encrypted, and never shown again.")
    wire_api = forms.ChoiceField(
        label="API", choices=[("completions", "Chat completions"), ("responses", "Responses")], required=False
    )
    azure_api_version = forms.CharField(
        label="API version", max_length=40, required=False, help_text="Leave it empty to use Azure's v1 API."
    )
    headers = SecretField(
        label="Extra headers",
        multiline=True,
        required=False,
        help_text="Optional: one `Name: value` on each line. The values are kept as secret as the key.",
    )

    def settings(self) -> byok.Settings:
        entered = {name: self.cleaned_data[name] for name in ProviderForm.base_fields}
        if self.cleaned_data.get("remove_headers") and not entered["headers"]:
            entered["headers"] = SecretStr("")
        entered["wire_api"] = entered["wire_api"] or "completions"
        return byok.Settings(**entered)


class NewProviderForm(ProviderForm):
    name = _provider_name()
    field_order = ["name"]


class ChangeProviderForm(ProviderForm):
    remove_headers = forms.BooleanField(label="Remove the stored headers", required=False)

    def __init__(self, data: Any, provider: Provider) -> None:
        initial = {name: getattr(provider, name, None) for name in ProviderForm.base_fields}
        super().__init__(data, initial=initial | {"in_cluster": not keeps_secrets(provider.base_url)})
        if provider.fingerprint:
            keep = "Leave it empty to keep the stored key. A new URL or type needs it again."
            self.fields["api_key"].help_text = keep
        if provider.header_names:
            self.fields["headers"].help_text = f"Leave it empty to keep `{', '.join(provider.header_names)}`."
        else:
            del self.fields["remove_headers"]


class CopilotForm(Form):
    model = forms.CharField(max_length=200, initial="auto", help_text="A model that the account's plan offers.")
    client_id = forms.CharField(
        label="Client ID",
        max_length=64,
        initial=lambda: _last_used(Provider.objects, "client_id"),
        help_text="Of a GitHub App of yours that has Enable Device Flow selected. No client secret is needed.",
    )
    github_url = _github_address()


class NewCopilotForm(CopilotForm):
    name = _provider_name("copilot")
    field_order = ["name"]


class ManifestForm(Form):
    name = forms.CharField(max_length=34, help_text="It must be unique on GitHub, where you can still change it.")
    organization = forms.CharField(
        max_length=200, required=False, help_text="The one that owns the repositories. Empty for your own account."
    )
    github_url = _github_address()


class AppKeyForm(Form):
    app_id = forms.CharField(label="App ID", max_length=64, help_text="At the top of the app's settings page.")
    private_key = SecretField(
        multiline=True, help_text="The whole `.pem` file. Stored encrypted, and never shown again."
    )


class EnterAppForm(AppKeyForm):
    github_url = _github_address()


class _AppChoice(forms.ModelChoiceField[GitHubApp]):
    def label_from_instance(self, obj: GitHubApp) -> str:
        return obj.name


class RepositoryForm(Form):
    app = _AppChoice(GitHubApp.objects.exclude(fingerprint="").order_by("-pk"), label="GitHub App", empty_label=None)
    access = forms.ChoiceField(
        label="Runs may",
        choices=Repository.Access,
        initial=Repository.Access.READ,
        widget=forms.RadioSelect,
        help_text="Each run's token has this access to this repository, and nothing else.",
    )


class NewRepositoryForm(RepositoryForm):
    name = _address("Repository", "`owner/name`, or the repository's address.")
    field_order = ["name"]
