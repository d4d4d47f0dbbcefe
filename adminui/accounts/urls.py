from allauth.account import views as allauth
from django.urls import path

from adminui.accounts import signin, sso, views
from adminui.accounts.access import public

urlpatterns = [
    path("accounts/login/", public(signin.SignIn.as_view()), name="account_login"),
    path("accounts/logout/", public(allauth.logout), name="account_logout"),
    path("accounts/sso/", sso.begin, name="sso_begin"),
    path("accounts/sso/callback/", sso.callback, {"provider_id": sso.PROVIDER}, name="openid_connect_callback"),
    *views.urlpatterns,
]
