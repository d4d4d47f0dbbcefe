"""The Test button: one tiny real request, made the way a pod would make it."""

from django.utils.timezone import now

from adminui.audit import log
from adminui.capabilities import access, byok, sources
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Provider
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.reasons.pod import BY_POD_CODE
from agenthost.models import check_provider


def add_and_test(name: str, settings: byok.Settings) -> Provider:
    return start(byok.add(name, settings))


def change_and_test(provider: Provider, settings: byok.Settings) -> Provider:
    return start(byok.change(provider, settings))


def start(provider: Provider) -> Provider:
    """Pressing it during a test starts no second one."""
    byok.require(provider)
    with log.change():
        provider = sources.locked(provider)
        if refusal := access.why_unusable(provider):
            raise refusal
        if provider.test_state != Provider.Test.CHECKING:
            sources.update(provider, test_state=Provider.Test.CHECKING, **provider.because(None))
            log.record(CapabilityEvent.TEST_STARTED, provider.subject)
            sources.start(TEST, provider)
    return provider


def ask(job: Job) -> str:
    configuration = byok.configuration(sources.target(Provider, job))
    sources.target(Provider, job)  # had it changed in between, the new key would go to the old URL
    check = check_provider(configuration)
    if check.failure:
        raise Refused(BY_POD_CODE[check.failure])
    return "The provider accepted the key, and the model answered."


def _ended(operation: Operation) -> None:
    if provider := sources.unchanged(Provider, operation):
        refusal = operation.refusal
        outcome = Provider.Test.FAILED if refusal else Provider.Test.PASSED
        sources.update(provider, test_state=outcome, tested_at=now(), **provider.because(refusal))
        log.record(CapabilityEvent.TEST_FAILED if refusal else CapabilityEvent.TEST_PASSED, provider.subject, refusal)


TEST = Kind("provider_test", "Test", [Step("Ask the model for one word", ask)], on_end=_ended)
