"""What a pod asks the console. Its turn token is its only credential, and is good for its own run alone."""

import hmac
import json
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from adminui.accounts.access import public
from adminui.audit.text import storable
from adminui.capabilities.models import Snapshot
from adminui.runs import credentials, permits
from adminui.runs.models import Run
from adminui.runs.work import approvals
from adminui.secretstore import store


def _caller(request: HttpRequest, pk: UUID) -> Run | None:
    run = Run.objects.filter(pk=pk, state__in=Run.LIVE).first()
    token = run and store.find(credentials.turn_token_name(pk))
    if not token or request.headers.get("X-Agentweaver-Run-Id", str(pk)) != str(pk):
        return None
    expected = f"Bearer {token.get_secret_value()}"
    return run if hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode()) else None


@public
@csrf_exempt
@require_POST
def validate_provider(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Only 204 lets the pod call its model."""
    run = _caller(request, pk)
    if run is None:
        return HttpResponse(status=401)
    try:
        key = json.loads(request.body)["expected_provider_key"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return HttpResponse(status=400)
    allowed = run.state == Run.State.RUNNING and key == run.snapshots[Snapshot.Purpose.MODEL]
    return HttpResponse(status=204 if allowed and not permits.why_not(run) else 409)


@public
@require_GET
def tool_policy(request: HttpRequest, pk: UUID, tool: str) -> HttpResponse:
    """Whether a person has allowed this tool for the rest of the run."""
    run = _caller(request, pk)
    if run is None:
        return HttpResponse(status=401)
    return JsonResponse({"auto_approved": approvals.is_standing(run, storable(tool)) and not permits.why_not(run)})
