from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponseBase
from django_filters import ChoiceFilter, FilterSet

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.runs import pools
from adminui.runs.models import Pod
from adminui.runs.pools import status
from adminui.web.listing import Listing
from adminui.web.navigation import Section, menu_path


class PodFilters(FilterSet):  # type: ignore[misc]
    state = ChoiceFilter(choices=Pod.State.choices, empty_label="Any")
    pool = ChoiceFilter(choices=lambda: [(name, name) for name in pools.offered()], empty_label="Any")


PODS = Listing(
    "pods",
    "runs/pods.html",
    "uid",
    ["uid", "pool", "name", "state", "address", "pid", "run_id", "started_at"],
    PodFilters,
)


@requires(Permission.VIEW)
def pod_list(request: HttpRequest) -> HttpResponseBase:
    counts = {(pool, state): n for pool, state, n in Pod.objects.values_list("pool", "state").annotate(Count("pk"))}
    readings = status.readings()
    context = {
        "counts": {state: sum(n for (_, seen), n in counts.items() if seen == state) for state in Pod.State.values},
        "pools": [(reading, counts.get((reading.name, Pod.State.CLAIMED), 0)) for reading in readings],
        "desired": sum(reading.desired or 0 for reading in readings),
        "max_live_runs": settings.MAX_LIVE_RUNS,
        "namespace": settings.KUBERNETES.namespace,
    }
    version = (
        sorted(counts.items()),
        list(Pod.objects.filter(claim="").order_by("uid").values_list("uid")),  # these change with no audit event
        [
            (
                one.desired,
                one.warm,
                one.reason_code,
                one.is_stale,
                one.name in settings.KUBERNETES.pools and one.read_at,
            )
            for one in readings
        ],
    )
    return PODS.respond(request, Pod.objects.all(), context=lambda: context, version=version)


urlpatterns = [
    menu_path("pods/", pod_list, name="pods", section=Section.WORK, icon="box"),
]
