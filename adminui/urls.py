from django.conf import settings
from django.urls import include, path

_SUBJECTS = ["console", "runs", "capabilities", "identity", "accounts", *(["demo"] if settings.DEMO else [])]

urlpatterns = [path("", include(f"adminui.{subject}.urls")) for subject in _SUBJECTS]

handler400 = "adminui.web.errors.bad_request"
handler404 = "adminui.web.errors.not_found"
handler500 = "adminui.web.errors.server_error"
