from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.runs.models import Pod
from adminui.web.listing import Listing

PODS = Listing(
    "pods", "runs/pods.html", "uid", ["uid", "pool", "name", "state", "address", "pid", "run_id", "started_at"]
)


@requires(Permission.VIEW)
def pod_list(request: HttpRequest) -> HttpResponseBase:
    states = list(Pod.objects.order_by("uid").values_list("uid", "state"))
    counts = {state: sum(seen == state for _, seen in states) for state in Pod.State.values}
    context = {"counts": counts, "pool_size": settings.POOL_SIZE, "max_live_runs": settings.MAX_LIVE_RUNS}
    return PODS.respond(request, Pod.objects.all(), context=lambda: context, version=states)
