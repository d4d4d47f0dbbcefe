from django.urls import path

from adminui.console import audit_pages, overview, views
from adminui.console.api import api

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("healthz", views.healthz, name="healthz"),
    path("audit/", audit_pages.event_list, name="audit"),
    path("operations/<uuid:pk>/press/", views.press, name="operation_press"),
    path("api/v1/", api.urls),
]
