from django.urls import path

from adminui.console.oversight import event_list

urlpatterns = [
    path("audit/", event_list.event_list, name="audit"),
]
