from allauth.account import views as allauth
from django.urls import path

from adminui.accounts import views
from adminui.accounts.access import public

urlpatterns = [
    path("accounts/login/", public(allauth.login), name="account_login"),
    path("accounts/logout/", public(allauth.logout), name="account_logout"),
    path("people/", views.person_list, name="people"),
    path("people/new/", views.person_new, name="person_new"),
    path("people/<int:pk>/", views.person, name="person"),
    path("people/<int:pk>/remove/", views.person_remove, name="person_remove"),
    path("people/tokens/<uuid:pk>/revoke/", views.token_revoke, name="token_revoke"),
]
