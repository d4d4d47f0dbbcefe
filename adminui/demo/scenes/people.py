"""Single sign-on against a stand-in, unless WARMGATE_OIDC_ISSUER names a provider."""

from django.conf import settings
from django.urls import reverse

from adminui.demo import stage
from adminui.demo.standins import oidc


def start() -> None:
    # The stand-in asks for no password, so it is only for a demo that nobody else can reach.
    if settings.OIDC["issuer"] or not settings.ORIGIN.startswith("http://127.0.0.1:"):
        return
    callback = settings.ORIGIN + reverse("openid_connect_callback")
    provider = oidc.IdentityProvider({callback, callback.replace("127.0.0.1", "localhost")})
    settings.OIDC = settings.OIDC | {
        "issuer": stage.serve("oidc", provider.app, moved=lambda was, now: None),
        "client_id": oidc.CLIENT_ID,
        "client_secret": provider.client_secret,
        "name": "single sign-on (stand-in)",
        "groups_claim": "groups",
    }
    settings.OIDC_GROUPS = {"admin": [], "operator": ["platform"], "auditor": ["compliance"], "support": []}
