from adminui.audit.models import EventCode


class AuditEvent(EventCode):
    VERIFY_STARTED = "audit.verify_started", "Verification started"
    VERIFIED = "audit.verified", "Audit log verified"
    NOT_VERIFIED = "audit.not_verified", "Audit log not verified"
    CHECKPOINT_EXPORTED = "checkpoint.exported", "Checkpoint downloaded"
    EVIDENCE_EXPORTED = "evidence.exported", "Evidence exported"
    REPORT_EXPORTED = "report.exported", "Report opened"
    ERASURE_STARTED = "transcript.erasure_started", "Erasing by age started"
    ERASED = "transcript.erased", "Transcript erased"
