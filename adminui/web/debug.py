"""Should `DEBUG` ever be switched on, its error pages still show nothing that was posted or raised."""

from django.utils.safestring import SafeString
from django.views.debug import ExceptionReporter

from adminui.reasons import general


class SilentReporter(ExceptionReporter):
    def get_traceback_text(self) -> SafeString:
        return SafeString(f"{general.INTERNAL_ERROR.message} {general.INTERNAL_ERROR.action}")

    def get_traceback_html(self) -> SafeString:
        return self.get_traceback_text()
