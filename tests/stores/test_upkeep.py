import stat
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from pydantic import SecretStr

from adminui.audit.models import Event
from adminui.reasons import Refused
from adminui.secretstore import keys, store, upkeep
from adminui.secretstore.database import DATABASE
from tests.racing import race

SECRETS = {name: SecretStr(f"value of {name}") for name in ("a", "b/c")}


@pytest.fixture(autouse=True)
def fingerprint(database, settings, tmp_path):
    settings.HOME = tmp_path
    for name, secret in SECRETS.items():
        DATABASE.put(name, secret)
    return store.fingerprint(SECRETS["a"])


def secrets(*arguments):
    output = StringIO()
    call_command("secrets", *arguments, stdout=output)
    return output.getvalue()


def assert_intact(fingerprint):
    assert {name: store.get(name) for name in store.names("")} == SECRETS
    assert store.fingerprint(SECRETS["a"]) == fingerprint


def test_a_rotation_leaves_the_old_key_useless_and_fingerprints_unchanged(fingerprint, settings):
    [old] = keys.current()
    said = secrets("rotate-key") + secrets("drop-old-keys")
    [new] = keys.current()
    assert_intact(fingerprint)
    assert stat.S_IMODE(keys.file().stat().st_mode) == 0o600
    codes = ["secrets.key_added", "secrets.resealed", "secrets.old_keys_dropped"]
    assert list(Event.objects.order_by("seq").values_list("code", flat=True)) == codes
    assert not any(key in said + str(list(Event.objects.values())) for key in (old, new))
    settings.ENCRYPTION_KEY = old
    assert len(upkeep.unreadable()) == 3


@pytest.mark.parametrize("step", ["keys.write", "log.record", "seal"])
@pytest.mark.parametrize("survived", [0, 1])
def test_a_rotation_cut_off_at_any_step_loses_nothing(fingerprint, monkeypatch, step, survived):
    owner, _, name = step.rpartition(".")
    owner = getattr(upkeep, owner) if owner else upkeep
    real, calls = getattr(owner, name), iter(range(survived, -1, -1))

    def crashing(*arguments, **options):
        result = real(*arguments, **options)
        if not next(calls):
            raise SystemExit
        return result

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, crashing)
        with pytest.raises(SystemExit):
            secrets("rotate-key") + secrets("drop-old-keys")
    assert_intact(fingerprint)
    secrets("drop-old-keys")
    assert len(keys.current()) == 1
    assert_intact(fingerprint)


@pytest.mark.races
def test_replicas_read_and_write_through_rotations():
    def rotate():
        for _ in range(8):
            upkeep.rotate_key()
            upkeep.drop_old_keys()

    def write(label):
        for number in range(40):
            store.put(f"{label}{number}", SECRETS["a"])
            assert store.get("a") == SECRETS["a"]

    assert race(rotate, lambda: write("x"), lambda: write("y")) == [None] * 3
    assert (upkeep.unreadable(), len(store.names(""))) == ([], 82)


def test_keys_in_the_setting_rotate_as_a_list(fingerprint, settings):
    [settings.ENCRYPTION_KEY] = [old] = keys.current()
    with pytest.raises(CommandError, match="NEW,OLD"):
        secrets("rotate-key")
    settings.ENCRYPTION_KEY = f"the-new-key, {old},"
    assert_intact(fingerprint)
    assert "new key: 3." in secrets("rotate-key")
    settings.ENCRYPTION_KEY = "the-new-key"
    assert_intact(fingerprint)


def test_a_lost_key_file_is_not_replaced_until_its_secrets_are_given_up():
    keys.file().unlink()
    for call in (store.check, lambda: store.get("a"), lambda: store.put("new", SECRETS["a"]), upkeep.rotate_key):
        with pytest.raises(Refused, match="encryption_key_lost"):
            call()
    assert "b/c" in secrets("discard-unreadable")
    assert not keys.file().exists()
    assert "discarded: 3." in secrets("discard-unreadable", "--yes")
    store.put("new", SECRETS["a"])
    assert "working" in secrets("check")


def test_the_wrong_key_fails_the_check_and_is_not_rotated():
    keys.write(["another installation's key"])
    for action in ("check", "rotate-key"):
        with pytest.raises(CommandError, match="secret_unreadable"):
            secrets(action)
    assert len(keys.current()) == 1


@pytest.mark.parametrize("target", ["vault", "key_vault"])
def test_secrets_move_out_of_the_database(fingerprint, request, target):
    request.getfixturevalue(target)
    with pytest.raises(CommandError, match="secrets_not_moved"):
        secrets("check")
    assert "moved: 2." in secrets("move")
    assert "working" in secrets("check")
    assert (DATABASE.names(""), Event.objects.filter(code="secrets.moved").count()) == ([], 2)
    assert_intact(fingerprint)


@pytest.mark.parametrize(("prefer", "kept"), [("database", SECRETS["a"]), ("store", SecretStr("newer"))])
def test_a_move_overwrites_nothing_unless_told_whose_value_stays(vault, prefer, kept):
    store.put("a", SecretStr("newer"))
    with pytest.raises(CommandError, match="secret_move_conflict"):
        secrets("move")
    secrets("move", "--prefer", prefer)
    assert store.get("a") == kept
