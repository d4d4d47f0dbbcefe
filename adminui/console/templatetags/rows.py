"""The rows of the two long lists. As templates they took half of each page's time."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.safestring import SafeString

from adminui.audit.models import Event
from adminui.console.oversight.links import page_of
from adminui.console.templatetags.oversight import verdict
from adminui.web.components import event_facts, fill, prose, short, state, when

register = template.Library()

_RUN = """
<td class="wide"><a class="name" dir="auto" href="/runs/{id}/">{title}</a>{why}</td>
<td class="tight">{state}</td>
<td class="tight">{agent}<small class="sub">{provider}</small></td>
<td class="tight">{launcher}</td>
<td class="tight{exact}">{when}</td>"""
_PROOF = """
<td class="tight"><a class="plain" href="/runs/{id}/timeline/" title="See the proof">{fence}</a></td>
<td class="tight"><a class="plain" href="/runs/{id}/timeline/" title="See the proof">{cleanup}</a></td>"""
_EVENT = """
<td class="tight muted">{seq}</td>
<td class="wide"><span title="{code}">{label}</span>{facts}</td>
<td class="subject">{subject}</td>
<td class="tight">{actor}<a class="sub mono request" href="/audit/?request={request}"
  title="Every event of this request">{short_request}</a></td>
<td class="tight exact">{when}</td>"""


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


@register.simple_tag
def run_rows(runs: Iterable[Any], with_title: bool, with_proof: bool = False) -> SafeString:
    """`with_proof` needs runs from `proof.judged`."""
    return SafeString("".join(f'<tr id="row-{run.pk}">{_run(run, with_title, with_proof)}</tr>' for run in runs))


@register.simple_tag
def event_rows(events: Iterable[Event]) -> SafeString:
    return SafeString("".join(f'<tr id="row-{event.seq}">{_event(event)}</tr>' for event in events))


def _run(run: Any, with_title: bool, with_proof: bool) -> SafeString:
    refusal = run.refusal
    return fill(
        _RUN + _PROOF if with_proof else _RUN,
        id=run.pk,
        title=run.title if with_title and run.title else f"Run {short(run.pk)}",
        why=fill('<small class="sub">{why}</small>', why=prose(refusal.reason.message)) if refusal else "",
        state=state(run.state),
        agent=_cut(run.agent_name, 28),
        provider=_cut(run.provider_name, 28),
        launcher=_cut(run.launched_by, 24),
        exact=" exact" if with_proof else "",
        when=when(run.created_at),
        **({"fence": verdict(run.fence), "cleanup": verdict(run.cleanup)} if with_proof else {}),
    )


def _event(event: Event) -> SafeString:
    page = page_of(event.subject_kind, event.subject_id)
    return fill(
        _EVENT,
        seq=event.seq,
        code=event.code,
        label=event.label,
        facts=event_facts(event),
        subject=fill('<a href="{page}">{name}</a>' if page else "{name}", page=page, name=event.subject_name),
        actor=_cut(event.actor, 28),
        request=event.request_id,
        short_request=short(event.request_id),
        when=when(event.at),
    )
