from adminui.audit.models import EventCode


class ConsoleEvent(EventCode):
    CLEANUP_STARTED = "cleanup.started", "Cleanup started"
    CLEANUP_ITEM = "cleanup.item", "Cleanup item handled"
    WEBHOOK_ADDED = "webhook.added", "Webhook added"
    WEBHOOK_REMOVED = "webhook.removed", "Webhook removed"
    WEBHOOK_TESTED = "webhook.tested", "Webhook test asked for"
    WEBHOOK_DROPPED = "webhook.dropped", "Webhook delivery given up"
    SEEDED = "history.seeded", "Made-up history added"
