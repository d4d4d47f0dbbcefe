from django.urls import path

from adminui.console.oversight import erasing, event_list, evidence, reports, search, verification

urlpatterns = [
    path("audit/", event_list.event_list, name="audit"),
    path("audit/verify/", verification.verify_page, name="audit_verify"),
    path("audit/checkpoint/", verification.checkpoint_download, name="audit_checkpoint"),
    path("audit/evidence/", evidence.period_evidence, name="audit_evidence"),
    path("audit/erase/", erasing.erase_page, name="audit_erase"),
    path("search/", search.search_page, name="search"),
    path("runs/<uuid:pk>/timeline/", reports.run_timeline, name="run_timeline"),
    path("runs/<uuid:pk>/report/", reports.run_report, name="run_report"),
    path("runs/<uuid:pk>/evidence/", evidence.run_evidence, name="run_evidence"),
    path("runs/<uuid:pk>/erase/", erasing.run_erase, name="run_erase"),
    path("agents/<uuid:pk>/timeline/", reports.agent_timeline, name="agent_timeline"),
    path("agents/<uuid:pk>/report/", reports.agent_report, name="agent_report"),
]
