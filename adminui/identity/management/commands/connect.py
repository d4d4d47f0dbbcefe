from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from adminui.identity import connection
from adminui.identity.models import Organization
from adminui.reasons import Refused
from adminui.reasons import identity as reasons
from adminui.web.commands import WarmgateCommand
from agenthost.identity.profiles import HostError, Profiles


class Command(WarmgateCommand):
    help = "Connect the organization of an existing tk admin profile. Its key is copied into the secret store."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tk-profile", required=True, metavar="NAME", help="a profile in ~/.config/turnkey")
        parser.add_argument("--rate", type=float, default=1, metavar="N", help="requests a second (default: 1)")

    def handle(self, *, tk_profile: str, rate: float, **options: Any) -> None:
        self.require_database()
        try:
            profile = Profiles(Path.home()).get(tk_profile.strip())
        except HostError as error:
            raise Refused(reasons.PROFILE_UNREADABLE, str(error)) from None
        tried = connection.candidate(
            organization_id=profile.organization_id, base_url=profile.api_base_url, requests_per_second=rate
        )
        authority = connection.connect_with(profile.key, tried)
        organization = Organization.objects.get()
        self.stdout.write(f"Connected {organization.name} as {organization.user_name}. {authority.summary}")
