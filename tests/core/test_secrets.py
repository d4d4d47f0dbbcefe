import base64
import logging
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr

from adminui.reasons import Refused, catalogue
from adminui.secretstore import store
from adminui.secretstore.models import SealedSecret
from adminui.secretstore.scrub import MASK, Scrubber

KEY = "sk-sk-abc/def+123456="


def test_a_secret_is_stored_sealed_and_comes_back_masked(database):
    store.put("a", SecretStr("old value"))
    store.put("a", SecretStr(KEY))
    assert KEY.encode() not in bytes(SealedSecret.objects.get().sealed)
    assert store.get("a").get_secret_value() == KEY
    assert KEY not in repr(store.get("a"))


def test_a_sealed_value_moved_to_another_name_does_not_open(database):
    store.put("a", SecretStr(KEY))
    SealedSecret.objects.update(name="b")
    with pytest.raises(Refused, match="secret_unreadable"):
        store.get("b")


def test_a_deleted_secret_is_refused_not_empty(database):
    store.put("a", SecretStr(KEY))
    store.delete("a")
    with pytest.raises(Refused, match="secret_missing"):
        store.get("a")


def test_a_fingerprint_depends_on_the_value_and_on_the_installation(database):
    first = store.fingerprint(SecretStr(KEY))
    assert first == store.fingerprint(SecretStr(KEY)) != store.fingerprint(SecretStr("other"))
    SealedSecret.objects.all().delete()
    assert store.fingerprint(SecretStr(KEY)) != first


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([KEY, KEY.encode().hex(), "sk-", "s", " ", "x"]), max_size=8), st.sets(st.integers(0, 80))
)
def test_a_stream_is_scrubbed_the_same_wherever_it_is_split(pieces, cuts):
    text = "".join(pieces) + "."
    scrubber = Scrubber([SecretStr(KEY)])
    streamed = "".join(scrubber.feed(text[a:b]) for a, b in pairwise([0, *sorted(cuts), None])) + scrubber.finish()
    assert streamed == scrubber.text(text)
    assert KEY not in streamed


@pytest.mark.parametrize("before", ["", "a", "ab", "Bearer "])
def test_a_secret_inside_base64_is_masked_at_any_offset(before):
    assert MASK in Scrubber([SecretStr(KEY)]).text(base64.b64encode(f"{before}{KEY}!".encode()).decode())


def test_a_stream_cut_in_the_middle_of_a_secret_does_not_show_its_start():
    scrubber = Scrubber([SecretStr(KEY)])
    assert scrubber.feed(f"it is {KEY[:-2]}") + scrubber.finish() == f"it is {MASK}"


def test_a_logged_traceback_leaves_out_the_text_of_the_exception():
    try:
        raise ValueError(KEY)
    except ValueError:
        record = logging.LogRecord("test", logging.ERROR, __file__, 1, "It failed", (), sys.exc_info())
    line = logging.getLogger().handlers[0].format(record)
    assert "ValueError" in line
    assert KEY not in line


def test_every_reason_is_a_code_a_sentence_and_an_action():
    for code, reason in catalogue().items():
        assert code.isidentifier(), code
        assert reason.message.endswith("."), code
        assert reason.action.endswith("."), code
