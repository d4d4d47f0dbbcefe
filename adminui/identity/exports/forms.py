"""The forms of the Secrets page."""

from django import forms

from adminui.identity.exports import importing, policies
from adminui.identity.exports.models import PROBE_PREFIX, Secret
from adminui.identity.models import Agent, Tag
from adminui.identity.pages import common
from adminui.identity.pages.common import guarded
from adminui.web.forms import Form, SecretField

_COLUMNS = [
    (policies.UNILATERAL, "Unilateral: the agent exports by itself"),
    (policies.APPROVAL, "Human approval: each export waits for a vote"),
]


def _tag(help_text: str) -> "forms.ModelChoiceField[Tag]":
    tags = Tag.objects.exclude(name=policies.APPROVER_TAG).order_by("name")
    return forms.ModelChoiceField(tags, empty_label="Choose a tag", help_text=help_text)


def _columns() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=_COLUMNS, widget=forms.CheckboxSelectMultiple, initial=[policies.UNILATERAL]
    )


def _like(label: str, help_text: str) -> forms.ChoiceField:
    def choices() -> list[tuple[str, str]]:
        real = Secret.objects.exclude(name__startswith=PROBE_PREFIX).order_by("name")
        return [("", "Those that the grant asks for"), *real.values_list("name", "name")]

    return forms.ChoiceField(label=label, required=False, choices=choices, help_text=help_text)


class ImportForm(Form):
    scope = guarded("Scope", "The boundary that it belongs to, such as `billing`.", required=False)
    name = guarded(
        "Name", "An environment variable, such as `API_TOKEN`. It is stored as `SCOPE/API_TOKEN`.", code=True
    )
    consensus = forms.ChoiceField(choices=_COLUMNS, help_text="Like the scope, it cannot be changed later.")
    value = SecretField(multiline=True, max_length=importing.MAX_VALUE_BYTES, help_text="Write-only.")


class GrantForm(Form):
    tag = _tag("Every agent carries `agent`.")
    columns = _columns()
    open_boundaries = forms.BooleanField(required=False, label="It may export from the isolated scopes too")


class IsolateForm(Form):
    tag = _tag("A tag that only this boundary's agents carry.")
    scope = guarded("Scope", "It can export only the secrets whose `scope` is this.")
    columns = _columns()


class SignerForm(Form):
    signer = forms.CharField(
        label="Enclave signer",
        required=False,
        max_length=300,
        widget=forms.Textarea(common.CODE | {"rows": "3"}),
        help_text="Its public key: 130 hex characters. Empty means Turnkey's pinned key.",
    )


class ProofForm(Form):
    agent = forms.ModelChoiceField(
        Agent.objects.filter(acceptance__isnull=False).exclude(state__in=Agent.ENDED).order_by("name"),
        empty_label="Choose an agent",
    )
    scope = guarded("Scope", "Only for an agent that belongs to several.", required=False)
    unilateral_like = _like("Properties of the unilateral probe", "Copy a secret's to learn why it is refused.")
    approval_like = _like("Properties of the approval probe", "Copy a secret's to learn whether it waits for a vote.")
    name_prefix = guarded(
        "Start-up prefix", "Its `--name-prefix`. Empty means the scope's own.", required=False, code=True
    )
    only_unilateral = forms.BooleanField(
        required=False, initial=True, label="The start-up line has --property consensus=unilateral"
    )
