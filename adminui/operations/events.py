from adminui.audit.models import EventCode


class OperationEvent(EventCode):
    STEP_PRESSED = "operation.step_pressed", "Step pressed"
    DUTY_OPENED = "duty.opened", "Removal owed"
    DUTY_FAILED = "duty.failed", "Removal not confirmed"
    DUTY_DONE = "duty.done", "Removal confirmed"
    DUTY_ABANDONED = "duty.abandoned", "Removal given up"
    DUTY_EXPIRED = "duty.expired", "Expired before removal"
