from django.urls import include, path

from adminui.identity import hosts
from adminui.identity.exports import pages as exports
from adminui.identity.pages import agent, new_agents, organization, rules
from agenthost.wire import enrolment

urlpatterns = [
    path(enrolment.PATH.removeprefix("/"), hosts.call, name="agent_host_call"),
    path("agents/", agent.agent_list, name="agents"),
    path("agents/new/", new_agents.agent_new, name="agent_new"),
    path("agents/adopt/", new_agents.agent_adopt, name="agent_adopt"),
    path("agents/batches/new/", new_agents.batch_new, name="batch_new"),
    path("agents/batches/<uuid:pk>/", new_agents.batch_page, name="batch"),
    path("agents/<uuid:pk>/", agent.agent_page, name="agent"),
    path("agents/<uuid:pk>/key/", new_agents.agent_key, name="agent_key"),
    *(path(f"agents/<uuid:pk>/{name}/", view, name=f"agent_{name}") for name, view in agent.BUTTONS.items()),
    path("tags/", rules.tag_list, name="tags"),
    path("tags/new/", rules.tag_form, name="tag_new"),
    path("tags/<uuid:pk>/", rules.tag_page, name="tag"),
    path("tags/<uuid:pk>/edit/", rules.tag_form, name="tag_edit"),
    path("tags/<uuid:pk>/delete/", rules.tag_delete, name="tag_delete"),
    path("policies/", rules.policy_list, name="policies"),
    path("policies/new/", rules.policy_form, name="policy_new"),
    path("policies/<uuid:pk>/", rules.policy_page, name="policy"),
    path("policies/<uuid:pk>/edit/", rules.policy_form, name="policy_edit"),
    path("policies/<uuid:pk>/delete/", rules.policy_delete, name="policy_delete"),
    path("secrets/", include(exports.urlpatterns)),
    path("approvals/", organization.approval_list, name="approvals"),
    path("organization/", organization.organization_page, name="organization"),
    path("organization/key/", organization.make_key, name="organization_key"),
    path("organization/check/", organization.check_now, name="organization_check"),
    path("organization/restore/", organization.restore_fence, name="organization_restore"),
    path("organization/changes/<uuid:pk>/", organization.change_page, name="change"),
]
