from adminui.audit import actor
from adminui.demo.standins.model.plays import WHY_PROMPT
from adminui.runs import transcript
from tests.fixtures.people import person
from tests.work.support import finish, reaches


def test_an_assistant_says_why_a_launch_was_refused(start):
    refused = reaches(start(base_branch="absent"), "refused")
    assert refused.reason_code == "base_branch_missing"
    with actor.acting_as(actor.Actor(person("operator").username)):
        run = start(WHY_PROMPT, repository="", purpose="OperatorAssistant")
    assert [(it.tool, it.state) for it in finish(run)] == [("find_runs", "done"), ("explain_run", "done")]
    assert refused.refusal.reason.action in transcript.answer(run.turns.get())
