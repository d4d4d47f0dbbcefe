from django.urls import path

from adminui.runs import callbacks, lists, views
from adminui.runs.pools import pages as pool_pages
from adminui.runs.work import views as work_views

urlpatterns = [
    *work_views.urlpatterns,
    *lists.urlpatterns,
    path("runs/new/", views.run_new, name="run_new"),
    path("runs/<uuid:pk>/", views.run_page, name="run"),
    path("runs/<uuid:pk>/release/", views.run_release, name="run_release"),
    path("runs/<uuid:pk>/cancel/", views.run_cancel, name="run_cancel"),
    path("runs/<uuid:pk>/retry/", views.run_retry, name="run_retry"),
    *pool_pages.urlpatterns,
    path("api/runs/<uuid:pk>/model-provider/validate", callbacks.validate_provider),
    path("api/runs/<uuid:pk>/tool-approval-policies/<str:tool>", callbacks.tool_policy),
]
