from adminui.audit.models import EventCode


class StoreEvent(EventCode):
    KEY_ADDED = "secrets.key_added", "Encryption key added"
    RESEALED = "secrets.resealed", "Secrets sealed with the newest key"
    OLD_KEYS_DROPPED = "secrets.old_keys_dropped", "Old encryption keys dropped"
    MOVED = "secrets.moved", "Secret moved out of the database"
    DISCARDED = "secrets.discarded", "Unreadable secret discarded"
