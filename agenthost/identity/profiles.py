"""Keys and profiles in tk's own files, so that tk can use what `warmgate-agent` makes, and the other way round."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

import tomlkit
from pydantic import SecretStr

from agenthost.disk import write_whole
from agenthost.wire.stamp import Key

NO_ORGANIZATION = str(UUID(int=0))
"""tk requires an organization, and a host learns its own only once the console knows its key."""


class HostError(Exception):
    """The command cannot go on. The message says why, and never quotes a key file."""


@dataclass(frozen=True)
class Profile:
    name: str
    organization_id: str
    api_base_url: str
    key: Key


class Profiles:
    def __init__(self, home: Path) -> None:
        self.folder = home.absolute() / ".config" / "turnkey"
        self.file = self.folder / "tk.config.toml"

    def names(self) -> list[str]:
        return list(self._read().get("profiles", {}))

    def find(self, name: str) -> Profile | None:
        table = self._read().get("profiles", {}).get(name)
        if table is None:
            return None
        try:
            saved = json.loads(Path(table["api_key_file"]).read_bytes())
            key = Key.load(SecretStr(saved["private_key"]))
            return Profile(name, str(table["organization_id"]), str(table["api_base_url"]), key)
        except (OSError, ValueError, KeyError, TypeError):
            raise HostError(f"The profile {name} in {self.file} does not name a readable P-256 key file.") from None

    def get(self, name: str) -> Profile:
        profile = self.find(name)
        if profile is None:
            others = ", ".join(self.names()) or "none"
            raise HostError(f"There is no profile {name} in {self.file}. Its profiles: {others}.")
        return profile

    def ensure(self, name: str) -> Profile:
        """The profile, made with a new key unless it exists."""
        if name not in self.names():
            with self._editing() as profiles:
                if name not in profiles:
                    profiles[name] = {
                        "organization_id": NO_ORGANIZATION,
                        "api_base_url": "https://api.turnkey.com",
                        "api_key_file": str(self._save_key(Key.generate())),
                    }
        return self.get(name)

    def join(self, name: str, organization_id: str, api_base_url: str) -> None:
        with self._editing() as profiles:
            profiles[name].update(organization_id=organization_id, api_base_url=api_base_url)

    def take_key(self, name: str, source: str, *, drop: list[str]) -> None:
        """One rename switches the profile, so a crash leaves it with the old key or the new. Key files stay."""
        with self._editing() as profiles:
            if source in profiles:
                profiles[name]["api_key_file"] = str(profiles[source]["api_key_file"])
            for each in drop:
                profiles.pop(each, None)

    def _read(self) -> Any:
        try:
            return tomlkit.parse(self.file.read_text("utf-8"))
        except FileNotFoundError:
            return tomlkit.parse("version = 1\n")
        except (OSError, ValueError):
            raise HostError(f"{self.file} cannot be read as TOML. Nothing was changed.") from None

    @contextmanager
    def _editing(self) -> Iterator[Any]:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with (self.folder / "tk.config.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                document = self._read()
                yield document.setdefault("profiles", tomlkit.table(is_super_table=True))
                write_whole(self.file, tomlkit.dumps(document))
        except OSError as error:
            raise HostError(f"Cannot write in {self.folder}: {error.strerror}.") from None

    def _save_key(self, key: Key) -> Path:
        path = self.folder / "tk" / "api-keys" / f"{key.public_key}.json"
        saved = {"public_key": key.public_key, "private_key": key.private_key.get_secret_value(), "curve": "p256"}
        write_whole(path, json.dumps(saved))
        return path
