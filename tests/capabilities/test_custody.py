"""With a store that no transaction rolls back, a failure at any write loses nothing and leaves nothing."""

import pytest
from pydantic import SecretStr

from adminui.audit.models import Subject
from adminui.capabilities import byok, repository_tokens, revocation
from adminui.capabilities.models import Provider
from adminui.operations.models import Duty
from adminui.reasons import Refused, general
from adminui.secretstore import store


class Remote(dict):
    """A stand-in store outside the database. It is down after `writes_left` more writes."""

    writes_left = 1000

    def _write(self):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise Refused(general.WAITED_TOO_LONG)

    def put(self, name, secret):
        self._write()
        self[name] = secret

    def delete(self, name):
        self._write()
        self.pop(name, None)

    find = dict.get

    def names(self, prefix):
        return [name for name in self if name.startswith(prefix)]

    def recover(self, worker):
        self.writes_left = 1000
        worker.skip_ahead()
        return sorted(secret.get_secret_value() for secret in self.values())


@pytest.fixture
def remote(worker, monkeypatch):
    backend = Remote()
    monkeypatch.setattr(store, "backend", lambda: backend)
    return backend


def settings(port, key, headers=None):
    return byok.Settings(
        "openai", f"http://127.0.0.1:{port}/v1", "model", SecretStr(key), headers and SecretStr(headers)
    )


def test_a_change_that_fails_half_way_keeps_the_old_key_with_the_old_url(remote, worker):
    provider = byok.add("one", settings(1, "the-old-key"))
    remote.writes_left = 1
    with pytest.raises(Refused):
        byok.change(provider, settings(2, "the-new-key", "X-Team: a-header-value"))
    kept = byok.configuration(Provider.objects.get())
    assert (kept.base_url, kept.api_key.get_secret_value()) == ("http://127.0.0.1:1/v1", "the-old-key")
    assert remote.recover(worker) == ["the-old-key"]


def test_a_change_removes_the_old_key_and_a_refused_addition_leaves_none(remote, worker):
    byok.change(byok.add("one", settings(1, "the-old-key")), settings(1, "the-new-key"))
    with pytest.raises(Refused):
        byok.add("ONE", settings(1, "a-third-key"))
    assert remote.recover(worker) == ["the-new-key"]


def test_a_revocation_holds_while_the_store_is_down_and_its_key_is_outstanding(remote, worker):
    provider = byok.add("one", settings(1, "the-key"))
    remote.writes_left = 0
    revocation.revoke(provider)
    assert (Provider.objects.get().state, Duty.objects.filter(state="due").count()) == ("revoked", 1)
    assert remote.recover(worker) == []


def test_a_repository_token_that_cannot_be_stored_is_revoked_at_once(remote, repository, github, worker):
    remote.writes_left = 0
    with pytest.raises(Refused):
        repository_tokens.mint(
            repository, repository.permissions, Subject("thing", 1, "a run"), until=repository.created_at
        )
    assert (github.requests["mint"], github.requests["revoke"]) == (1, 1)
    remote.recover(worker)
    assert not repository_tokens.open_duties()
