"""Erasing what was said and made in a run. Its audit events hold none of it, so their chain stays whole."""

from django.utils.timezone import now

from adminui.audit import log
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.models import Chunk, Run
from adminui.runs.work.models import Changes, Preview


def erase_content(run: Run) -> bool:
    """False if it had been erased before. The caller records the event, in the same transaction."""
    with log.change():
        if run.row.filter(ended_at=None).exists():
            raise Refused(reasons.RUN_STILL_LIVE)
        if not run.row.filter(erased_at=None).update(title="", log_tail="", erased_at=now()):
            return False
        run.turns.update(prompt="", transcript=[])
        Chunk.objects.filter(turn__run=run).delete()
        run.approvals.update(intention="")
        Changes.objects.filter(run=run).update(files=[], diff="", patch=b"", patch_size=0)
        Preview.objects.filter(run=run).update(command="", path="", log="")
    run.refresh_from_db()
    return True
