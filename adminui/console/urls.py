from django.urls import include, path

from adminui.console import overview, views
from adminui.console.api import api
from adminui.console.oversight import tasks  # noqa: F401

api.add_router("", "adminui.console.oversight.api.router")

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("healthz", views.healthz, name="healthz"),
    path("", include("adminui.console.oversight.urls")),
    path("operations/<uuid:pk>/press/", views.press, name="operation_press"),
    path("api/v1/", api.urls),
]
