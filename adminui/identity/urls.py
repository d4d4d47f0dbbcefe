from django.urls import path

from adminui.identity import hosts
from adminui.identity.exports import pages as exports
from adminui.identity.pages import agent, new_agents, organization, rules
from agenthost.wire import enrolment

urlpatterns = [
    path(enrolment.PATH.removeprefix("/"), hosts.call, name="agent_host_call"),
    *agent.urlpatterns,
    *new_agents.urlpatterns,
    *rules.urlpatterns,
    *exports.urlpatterns,
    *organization.urlpatterns,
]
