from adminui.operations import queues
from adminui.runs import launch, reaper  # noqa: F401

queues.every(2)(reaper.watch_pods)
queues.every(5)(reaper.end_overdue_runs)
queues.every(30)(reaper.collect_leftovers)
