from allauth.account import views as allauth
from django.urls import path

from adminui.accounts import signin, sso, views
from adminui.accounts.access import public

urlpatterns = [
    path("accounts/login/", public(signin.SignIn.as_view()), name="account_login"),
    path("accounts/logout/", public(allauth.logout), name="account_logout"),
    path("accounts/sso/", sso.begin, name="sso_begin"),
    path("accounts/sso/callback/", sso.callback, {"provider_id": sso.PROVIDER}, name="openid_connect_callback"),
    path("people/me/", views.me, name="me"),
    path("people/", views.person_list, name="people"),
    path("people/new/", views.person_new, name="person_new"),
    path("people/<int:pk>/", views.person, name="person"),
    path("people/<int:pk>/remove/", views.person_remove, name="person_remove"),
    path("people/tokens/<uuid:pk>/revoke/", views.token_revoke, name="token_revoke"),
]
