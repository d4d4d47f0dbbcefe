from adminui.capabilities.views import github, providers, shared

urlpatterns = [*shared.urlpatterns, *providers.urlpatterns, *github.urlpatterns]
