import os

import pytest

from tests.faults.plans import EveryPoint
from tests.faults.scenarios.registry import scenarios, steps_of

pytestmark = pytest.mark.timeout(3600)

PER_STEP = int(os.environ.get("FAULTS_PER_STEP", 12))


@pytest.mark.parametrize("name", scenarios())
def test_no_fault_at_any_point_breaks_a_promise(name, stage, world):
    play = stage(scenarios()[name])
    world.plan = plan = EveryPoint(scenarios()[name].kinds, per_step=PER_STEP)
    violations = []
    for _ in plan.passes():
        violations += play()
        print(f"{name}: {len(plan.caused)} faults, {len(violations)} violations", flush=True)
    assert not violations, "\n".join(violations)
    assert steps_of(scenarios()[name].kinds) <= {(point.kind, point.step) for point, _ in plan.caused}
