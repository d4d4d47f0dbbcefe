from pathlib import Path

from adminui.audit import log
from adminui.operations.models import Duty, Operation
from adminui.runs import credentials


def outcome(run):
    run.refresh_from_db()
    return run.state, run.reason_code


def pod_of(run, pool):
    return next(pod for pod in pool.survey() if pod.run_id == run.pk)


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def assert_nothing_left(pool):
    assert [pod.name for pod in pool.survey() if pod.claim] == []
    assert credentials.runs_with_any() == set()
    assert not Duty.objects.filter(subject_kind="run", closed_at=None)
    assert not Operation.objects.filter(subject_kind="run", ended_at=None)
    assert log.verify().fault == ""
