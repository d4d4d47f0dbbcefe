from django.urls import path

from adminui.console import mcp, openapi, overview, reason_pages, switches, views
from adminui.console.api import api
from adminui.console.cleanup import pages as cleanup
from adminui.console.health import pages as health
from adminui.console.oversight import erasing, event_list, evidence, reports, search, verification
from adminui.console.stats import metrics
from adminui.console.webhooks import pages as webhooks

_OVERSIGHT = [event_list, verification, evidence, erasing, search, reports]
_MODULES = [overview, *_OVERSIGHT, cleanup, health, reason_pages, webhooks, openapi, switches, views, metrics, mcp]

urlpatterns = [*(route for module in _MODULES for route in module.urlpatterns), path("api/v1/", api.urls)]
