from adminui.console.cleanup import cleaning
from adminui.console.health import readings
from adminui.console.oversight import tasks  # noqa: F401
from adminui.console.stats import tallies
from adminui.console.webhooks import delivery
from adminui.operations import queues

queues.every(3)(tallies.catch_up)
queues.every(30)(tallies.sample_warm_pods)
queues.every(2)(delivery.fan_out)
queues.every(readings.PROBE_EVERY)(readings.probe)
queues.every(3600)(cleaning.reap_enrolments)
