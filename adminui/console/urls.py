from django.urls import include, path

from adminui.console import mcp, overview, reason_pages, switches, views
from adminui.console.api import api
from adminui.console.cleanup import pages as cleanup
from adminui.console.health.pages import health
from adminui.console.stats.metrics import metrics
from adminui.console.webhooks import pages as webhooks

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("", include("adminui.console.oversight.urls")),
    path("launches/pause/", switches.pause_launches, name="launches_pause"),
    path("launches/resume/", switches.resume_launches, name="launches_resume"),
    path("operations/<uuid:pk>/press/", views.press, name="operation_press"),
    path("cleanup/", cleanup.cleanup, name="cleanup"),
    path("cleanup/preview/", cleanup.preview, name="cleanup_preview"),
    path("cleanup/clean/", cleanup.clean, name="cleanup_clean"),
    path("cleanup/<uuid:pk>/", cleanup.report, name="cleanup_report"),
    path("cleanup/duties/<uuid:pk>/give-up/", cleanup.give_up, name="duty_give_up"),
    path("reasons/", reason_pages.reason_list, name="reasons"),
    path("reasons/<slug:code>/", reason_pages.reason_page, name="reason"),
    path("webhooks/", webhooks.webhook_list, name="webhooks"),
    path("webhooks/new/", webhooks.webhook_new, name="webhook_new"),
    path("webhooks/<uuid:pk>/", webhooks.webhook_page, name="webhook"),
    path("webhooks/<uuid:pk>/test/", webhooks.webhook_test, name="webhook_test"),
    path("webhooks/<uuid:pk>/remove/", webhooks.webhook_remove, name="webhook_remove"),
    path("health/", health, name="health"),
    path("healthz", views.healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("mcp", mcp.endpoint, name="mcp"),
    path("api/v1/", api.urls),
]
