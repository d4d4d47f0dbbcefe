from adminui.audit.models import EventCode


class WebEvent(EventCode):
    ACTION_REFUSED = "action.refused", "Action refused"
    EXPORTED = "list.exported", "List exported"
