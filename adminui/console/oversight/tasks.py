from adminui.audit import checkpoints
from adminui.console.oversight import erasing, verification  # noqa: F401
from adminui.operations import queues

# Both look first, and mostly find nothing due. A long period would never come round on a console that restarts often.
queues.every(20)(checkpoints.sign_when_due)
queues.every(60, queues.Queue.BULK)(erasing.erase_expired)
