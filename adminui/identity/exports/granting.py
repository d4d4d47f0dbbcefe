"""Granting a tag a column, isolating it in a scope, and reviewing what was changed elsewhere."""

import re
from collections.abc import Sequence
from itertools import chain, count

from django.utils.text import slugify

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.clients.turnkey.models import MAX_POLICIES, Effect
from adminui.identity import editing
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import drift, policies
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import Secret
from adminui.identity.exports.policies import APPROVAL, APPROVER_TAG, COLUMNS, Grant
from adminui.identity.flows import changes
from adminui.identity.flows.steps import read_now, step, write
from adminui.identity.models import Organization, Tag
from adminui.identity.remote import session
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import exports as reasons
from adminui.reasons import identity as identity_reasons

NOTES = "Lets a tag export Turnkey secrets by their properties. Warmgate checks this policy every minute."


def clean_column(text: str) -> str:
    if (column := text.strip().lower()) not in COLUMNS:
        raise Refused(general.INVALID_INPUT, "A column is `unilateral` or `approval`.")
    return column


def clean_scope(text: str) -> str:
    """Policies compare scopes exactly, so one that is in use lends its spelling."""
    scope = text.strip().removesuffix("/")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", scope):
        raise Refused(reasons.SCOPE_INVALID)
    in_use = {
        *Secret.objects.values_list("scope", flat=True),
        *(each.scope for each in policies.grants(Directory.load())),
    }
    return (
        scope
        if scope in in_use
        else next((each for each in sorted(in_use) if each.lower() == scope.lower()), scope.lower())
    )


def replaced(tag_id: str, directory: Directory) -> list[Grant]:
    """The shared grants that would reach across a boundary: this tag's, and those of any agent or carrier."""
    inside = {tag_id, session.connected().tag_id}
    carried = (member.tag_ids for member in directory.members.values() if inside & set(member.tag_ids))
    tag_ids = inside.union(*carried)
    return [grant for grant in policies.grants(directory) if not grant.scope and str(grant.tag.pk) in tag_ids]


def _granted(job: Job, directory: Directory) -> dict[str, Grant]:
    wanted = (str(job.subject.id), job.data["scope"], False)
    its = (each for each in policies.grants(directory) if (str(each.tag.pk), each.scope, each.by_name) == wanted)
    return {grant.column: grant for grant in its if grant.column in job.data["columns"]}


def _listed(grants: Sequence[Grant]) -> str:
    return ", ".join(f"`{grant.policy.name}`" for grant in grants)


@step("Read the policies")
def read_policies(job: Job) -> str:
    directory, tag_id = read_now(), str(job.subject.id)
    if tag_id not in directory.tags:
        raise Refused(turnkey.NOT_FOUND, "The tag is gone.")
    present, shared = _granted(job, directory), replaced(tag_id, directory) if job.data["scope"] else []
    missing = [column for column in job.data["columns"] if column not in present]
    if len(directory.policies) - len(shared) + len(missing) > MAX_POLICIES:
        raise Refused(identity_reasons.POLICY_LIMIT)
    approver = policies.approver_tag(directory)
    job.data.update(
        approver_id=str(approver.pk) if approver else "",
        shared={grant.policy.pk: grant.policy.name for grant in shared},
        missing={column: _free_name(column, job.data["scope"], directory) for column in missing},
    )
    return f"Already in place: {_listed(list(present.values()))}." if present else "None of them grants this yet."


def _free_name(column: str, scope: str, directory: Directory) -> str:
    name = f"{slugify(scope) or 'agents'}-{policies.NAME_ENDINGS[column]}"
    taken = {policy.name for policy in directory.policies.values()}
    return next(each for each in chain([name], (f"{name}-{number}" for number in count(2))) if each not in taken)


@step("Ensure the approvers' tag")
def ensure_approver_tag(job: Job) -> str:
    if APPROVAL not in job.data["columns"]:
        return "The unilateral column needs none."
    if job.data["approver_id"]:
        return f"`{APPROVER_TAG}` exists: `{job.data['approver_id']}`."
    job.data["approver_id"] = write(job, writes.create_user_tag(APPROVER_TAG))["userTagId"]
    return f"Created `{APPROVER_TAG}`. Give it to the people who vote."


@step("Withdraw the shared policies")
def withdraw_shared(job: Job) -> str:
    """Before the new ones are made, so that wherever this stops, nobody can export more than before or after."""
    if not (shared := job.data["shared"]):
        return "There is none."
    write(job, writes.delete_policies(*sorted(shared)))
    return f"Deleted {', '.join(f'`{name}`' for name in sorted(shared.values()))}."


@step("Create the policies")
def create_policies(job: Job) -> str:
    new = []
    for column, name in sorted(job.data["missing"].items()):
        voters = [str(job.subject.id), *([job.data["approver_id"]] if column == APPROVAL else [])]
        condition = policies.condition(column, job.data["scope"])
        new.append(writes.NewPolicy(name, Effect.ALLOW, policies.consensus(*voters), condition, NOTES))
    if not new:
        return "No new policy is needed."
    write(job, writes.create_policies(*new))
    return f"Created {', '.join(f'`{policy.name}`' for policy in new)}."


@step("Confirm by reading back")
def confirm_grants(job: Job) -> str:
    directory = read_now()
    present = _granted(job, directory)
    if len(present) < len(job.data["columns"]) or (job.data["scope"] and replaced(str(job.subject.id), directory)):
        raise Refused(identity_reasons.NOT_CONFIRMED, "The export policies are not as they were written.")
    return f"In force: {_listed(list(present.values()))}. A secret or an agent added later needs no new policy."


_FIRST, _LAST = (read_policies, ensure_approver_tag), (create_policies, confirm_grants)
GRANT = Kind("grant_export", "Export grant", [*_FIRST, *_LAST], changes.ended, Queue.BULK)
ISOLATE = Kind("isolate_export", "Isolation", [*_FIRST, withdraw_shared, *_LAST], changes.ended, Queue.BULK)


def grant(tag: Tag, *, columns: Sequence[str], open_boundaries: bool = False) -> Operation:
    isolated = sorted({each.scope for each in policies.grants(Directory.load())} - {""})
    if isolated and not open_boundaries:
        raise Refused(reasons.OPENS_BOUNDARIES, f"Isolated: {', '.join(isolated)}.")
    return _ask_for(GRANT, tag, f"Let {tag.name} export", columns, "")


def isolate(tag: Tag, *, columns: Sequence[str], scope: str) -> Operation:
    scope = clean_scope(scope)
    return _ask_for(ISOLATE, tag, f"Isolate {tag.name} in the scope {scope}", columns, scope)


def _ask_for(kind: Kind, tag: Tag, title: str, columns: Sequence[str], scope: str) -> Operation:
    if tag.name == APPROVER_TAG:
        raise Refused(reasons.APPROVER_GRANTED)
    if not columns:
        raise Refused(general.INVALID_INPUT, "Choose one column or both.")
    terms = {"columns": sorted(set(map(clean_column, columns))), "scope": scope}
    return changes.ask(kind, tag.subject, title, exclusive="export-policies", page="secrets", **terms)


def _reviewed(policy_id: str, digest: str, directory: Directory) -> drift.Change:
    for change in drift.changes(directory):
        if (change.policy_id, change.digest) == (policy_id, digest):
            return change
    raise Refused(reasons.CHANGE_MOVED_ON)


def keep_change(policy_id: str, digest: str) -> None:
    with log.change():
        Organization.objects.select_for_update().first()  # no read-back lands in between
        change = _reviewed(policy_id, digest, Directory.load())
        drift.expect(change)
        log.record(ExportEvent.POLICY_KEPT, change.subject, change=change.reason.code)


def undo_change(policy_id: str, digest: str) -> Operation:
    directory = Directory.load()
    before = _reviewed(policy_id, digest, directory).before
    if before is None:
        return editing.delete_policy(directory.policies[policy_id])
    policy = directory.policies.get(policy_id)
    return editing.save_policy(policy, notes=policy.notes if policy else NOTES, **before)
