from django.urls import include, path

from adminui.demo import scenes

urlpatterns = [path("demo/", include(routes)) for routes in scenes.each("urlpatterns")]
