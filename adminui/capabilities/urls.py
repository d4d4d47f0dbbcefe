from django.urls import include, path

from adminui.capabilities.views import github, providers, shared

_pages = [
    path("", shared.source_list, name="capabilities"),
    path("<uuid:pk>/revoke/", shared.revoke, name="capability_revoke"),
    path("<uuid:pk>/grants/", shared.grant, name="grant_new"),
    path("grants/<uuid:pk>/revoke/", shared.grant_revoke, name="grant_revoke"),
    path("providers/new/", providers.provider_new, name="provider_new"),
    path("providers/copilot/", providers.copilot_new, name="copilot_new"),
    path("providers/<uuid:pk>/", providers.provider, name="provider"),
    path("providers/<uuid:pk>/change/", providers.provider_change, name="provider_change"),
    path("providers/<uuid:pk>/test/", providers.provider_test, name="provider_test"),
    path("repositories/new/", github.repository_new, name="repository_new"),
    path("repositories/<uuid:pk>/", github.repository, name="repository"),
    path("repositories/<uuid:pk>/change/", github.repository_change, name="repository_change"),
    path("github-apps/new/", github.app_new, name="github_app_new"),
    path("github-apps/enter/", github.app_enter, name="github_app_enter"),
    path("github-apps/<uuid:pk>/", github.app, name="github_app"),
    path("github-apps/<uuid:pk>/created/", github.app_created, name="github_app_created"),
    path("github-apps/<uuid:pk>/key/", github.app_key, name="github_app_key"),
]

urlpatterns = [path("capabilities/", include(_pages))]
