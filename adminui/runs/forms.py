from typing import Any
from uuid import uuid4

from django import forms
from django.conf import settings

from adminui.capabilities.models import Provider, Repository
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.runs import pools
from adminui.runs.models import Run
from adminui.runs.turns import LONGEST_PROMPT
from adminui.web.forms import Form

EXAMPLES: dict[str, dict[str, str]] = {}
"""Launches that the form offers to fill in, by their label. The demo adds some."""


class RequestForm(Form):
    request_key = forms.CharField(widget=forms.HiddenInput, max_length=200, required=False, initial=uuid4)
    """Each showing of the form has its own, so a double click asks once."""

    def renew_key(self) -> None:
        self.data = {**dict(self.data.items()), "request_key": str(uuid4())}


def _prompt(rows: int, placeholder: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "placeholder": placeholder, "maxlength": LONGEST_PROMPT, "dir": "auto"})


class LaunchForm(RequestForm):
    agent = forms.ChoiceField()
    provider = forms.ChoiceField(required=False)
    prompt = forms.CharField(widget=_prompt(8, "What should the agent do?"))
    repository = forms.ChoiceField(
        required=False, help_text="The run works on a clone, and can push only its own branch."
    )
    base_branch = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "The default branch"}))
    read_only = forms.BooleanField(label="Read-only", required=False, help_text="The run cannot change or push files.")
    shared_directory = forms.CharField(required=False)
    pool = forms.ChoiceField(required=False)
    purpose = forms.ChoiceField(choices=Run.Purpose, required=False)
    stepwise = forms.BooleanField(label="Go step by step", required=False, help_text="Each step waits for your press.")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        agents = sorted((bool(gate.why_not(agent)), agent.name) for agent in Agent.objects.all())
        providers = Provider.objects.order_by("name").values_list("name", "name")
        repositories = Repository.objects.order_by("name").values_list("name", "name")
        self._offer("agent", [(name, f"{name} (cannot run)" if barred else name) for barred, name in agents])
        self._offer("provider", [("", "Choose for me"), *providers])
        self._offer("repository", [("", "None"), *repositories])
        self._offer("pool", [(name, name) for name in pools.offered()])
        if len(pools.offered()) == 1:
            del self.fields["pool"]
        if not repositories:
            for name in ("repository", "base_branch", "read_only"):
                del self.fields[name]
        if roots := settings.SHARED_WORKSPACE_ROOTS:
            places = " or ".join(f"`{root}`" for root in roots)
            self.fields["shared_directory"].help_text = f"Under {places}. Left empty, the run gets a private one."
        else:
            del self.fields["shared_directory"]

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def clean(self) -> None:
        """A field that the page hides may still hold what was typed before."""
        data = self.cleaned_data
        if data.get("purpose") == Run.Purpose.OPERATOR_ASSISTANT:
            hidden = ["repository", "base_branch", "read_only", "shared_directory"]
        else:
            hidden = ["shared_directory"] if data.get("repository") else ["base_branch", "read_only"]
        for name in hidden:
            data.pop(name, None)

    def clean_purpose(self) -> str:
        return str(self.cleaned_data["purpose"] or Run.Purpose.DEFAULT)


class FollowUpForm(RequestForm):
    prompt = forms.CharField(label="Follow-up", widget=_prompt(3, "Ask a follow-up…"))
