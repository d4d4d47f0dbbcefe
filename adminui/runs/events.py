from adminui.audit.models import EventCode


class RunEvent(EventCode):
    PAUSED = "launches.paused", "Launches paused"
    RESUMED = "launches.resumed", "Launches resumed"
    REQUESTED = "run.requested", "Launch requested"
    CLEARED = "run.cleared", "Gate passed"
    CLAIMED = "run.claimed", "Pod claimed"
    POD_PINNED = "run.pod_pinned", "Pod pinned"
    POD_REPLACED = "run.pod_replaced", "Pod given up"
    SENDING = "credential.sending", "Credential sent"
    CONFIGURED = "run.configured", "Delivery confirmed"
    NOT_CONFIGURED = "run.not_configured", "Delivery never left"
    RENEWED = "credential.renewed", "Broker token renewed"
    LAUNCHED = "run.launched", "Run launched"
    TURN_REQUESTED = "turn.requested", "Turn requested"
    TURN_SENT = "turn.sent", "Turn sent"
    TURN_ENDED = "turn.ended", "Turn ended"
    TURN_STOPPED = "turn.stopped", "Pod confirmed the cancel"
    ENDING = "run.ending", "Release started"
    RELEASED = "run.released", "Run released"
    REFUSED = "run.refused", "Run refused"
    FAILED = "run.failed", "Run failed"
