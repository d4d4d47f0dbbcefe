from django.conf import settings
from django.urls import include, path

# This is also the order of the links in each section of the menu.
_SUBJECTS = ["runs", "capabilities", "identity", "accounts", "console", *(["demo"] if settings.DEMO else [])]

urlpatterns = [path("", include(f"adminui.{subject}.urls")) for subject in _SUBJECTS]

handler400 = "adminui.web.errors.bad_request"
handler404 = "adminui.web.errors.not_found"
handler500 = "adminui.web.errors.server_error"
