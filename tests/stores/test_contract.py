"""What every store promises."""

import pytest
from pydantic import SecretStr

from adminui.reasons import Refused
from adminui.runs import credentials
from adminui.secretstore import store

RUN = "0198c0de-0000-7000-8000-000000000001"
ALIKE = ["a/b", "a-b", "a/B", "a_b", "a/b/c", "a", f"turnkey/{'0' * 130}", f"turnkey/{'0' * 131}"]


@pytest.fixture(autouse=True, params=["database", "vault", "key_vault"])
def _each_store(request):
    request.getfixturevalue(request.param)


def test_the_last_value_comes_back_exactly():
    value = SecretStr(' -----BEGIN KEY-----\r\n"ü🔑"\n ')
    store.put("provider/1/key", SecretStr("earlier"))
    store.put("provider/1/key", value)
    assert store.get("provider/1/key") == value
    store.check()


def test_a_deleted_secret_is_gone_and_its_name_can_be_used_again():
    store.delete("never/there")
    for value in map(SecretStr, ("first", "second")):
        store.put("a/b", value)
        assert store.get("a/b") == value
        store.delete("a/b")
        assert (store.find("a/b"), store.names("")) == (None, [])
    with pytest.raises(Refused, match="secret_missing"):
        store.get("a/b")


def test_names_that_look_alike_stay_apart_and_are_listed_as_given():
    store.fingerprint(SecretStr("its key is not listed"))
    for name in ALIKE:
        store.put(name, SecretStr(name))
    assert [store.get(name).get_secret_value() for name in ALIKE] == ALIKE
    for prefix in ("", "a", "a/", "a/b", "a_", "turn", "none/"):
        assert sorted(store.names(prefix)) == sorted(name for name in ALIKE if name.startswith(prefix))


def test_the_reaper_finds_a_runs_credentials():
    credentials.mint(RUN)
    assert set(map(str, credentials.runs_with_any())) == {RUN}
