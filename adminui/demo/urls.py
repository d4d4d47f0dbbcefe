from django.urls import include, path

from adminui.demo.scenes import scenes

urlpatterns = [path("demo/", include(scene.urlpatterns)) for scene in scenes()]
