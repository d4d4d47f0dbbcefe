"""Hypothesis on what reads text from outside: the policy parser, the stream reader and the scrubber."""

import base64
import contextlib
import io
import json
import time
import tracemalloc
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import SecretStr

from adminui.clients.turnkey import expressions
from adminui.clients.turnstream import Finished, TurnLimits, TurnStream
from adminui.reasons import Refused
from adminui.secretstore.scrub import MASK, Scrubber
from agenthost.wire.a2a import EVENT_TYPE, EventType
from tests.leaks.haystack import spellings
from tests.leaks.size import LONG

seeded = settings(
    max_examples=3000 if LONG else 40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.timeout(600)
CUTS = st.sets(st.integers(1, 400), max_size=12)


def split(whole, cuts):
    return [piece for a, b in pairwise([0, *sorted(cuts), None]) if (piece := whole[a:b])]


@contextlib.contextmanager
def within(seconds):
    """Of processor time, which a busy machine does not stretch."""
    started = time.thread_time()
    yield
    assert time.thread_time() - started < seconds


WORDS = [*"()[]{}.,:!'\\", "&&", "||", "==", " in ", "..", "a", "any", "true", "9" * 5000, "-", "\x00", "\ud800", "²"]


@seeded
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12), st.sampled_from([1, 2, 60, 3000]))
def test_the_policy_parser_reads_or_refuses_any_text_quickly(words, times):
    with within(2), contextlib.suppress(expressions.ExpressionError):
        expressions.parse("".join(words) * times)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["message", "parts", "raw"]), inner),
    max_leaves=4,
)
FIELDS = st.dictionaries(st.sampled_from(["delta", "errorCode", "inputTokens", "modelId"]), VALUES, max_size=2)


def frame(value):
    return b"data: " + json.dumps(value).encode() + b"\n\n"


def event(kind, payload):
    raw = base64.b64encode(json.dumps({"sequence": 1, "type": kind, "payload": payload}).encode()).decode()
    return frame({"message": {"parts": [{"raw": raw, "mediaType": EVENT_TYPE}]}})


FRAMES = st.one_of(
    st.builds(event, st.sampled_from([*EventType, "other"]), FIELDS),
    st.builds(event, st.just(EventType.DELTA), VALUES),
    st.just(event(EventType.END, {})),
    VALUES.map(frame),
    st.binary(max_size=8),
    st.just(b"data: " + b"[" * 5000 + b"\n\n"),
)


def read_stream(chunks):
    chunks = iter(chunks)
    raw = SimpleNamespace(read1=lambda size: next(chunks, b""), shutdown=io.BytesIO().close, closed=True)
    try:
        return list(TurnStream(lambda: contextlib.nullcontext(SimpleNamespace(raw=raw)), TurnLimits()))[-1]
    except Refused as refusal:
        return refusal.reason.code


@seeded
@given(st.lists(FRAMES, max_size=5), CUTS)
def test_any_stream_ends_finished_or_refused_and_the_same_wherever_it_is_split(frames, cuts):
    stream = b"".join(frames)
    ending = read_stream([stream])
    assert isinstance(ending, Finished | str)
    assert read_stream(split(stream, cuts)) == ending


def test_a_frame_that_never_ends_is_refused_in_bounded_memory():
    tracemalloc.start()
    ending = read_stream(iter(lambda: bytes(65536), None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (ending, peak < 80 * 2**20) == ("turn_too_large", True)


SECRETS = st.text('ab+/=%"é-', min_size=6, max_size=30)


@seeded
@given(st.lists(SECRETS, min_size=1, max_size=3), st.lists(st.integers(0, 50) | st.text("ab ", max_size=4)), CUTS)
def test_no_spelling_of_any_secret_survives_a_stream_however_it_is_split(secrets, parts, cuts):
    known = [
        spelling.decode()
        for secret in secrets
        for spelling, form in spellings(secret).items()
        if form in ("plain", "JSON", "hex", "HEX", "URL")
    ]
    text = "".join(known[part % len(known)] if isinstance(part, int) else part for part in parts)
    scrubber = Scrubber(map(SecretStr, secrets))
    saved = "".join(map(scrubber.feed, split(text, cuts))) + scrubber.finish()
    assert [spelling for spelling in known if spelling in saved] == []


def test_a_short_secret_that_is_cut_off_does_not_show_most_of_itself():
    scrubber = Scrubber([SecretStr("hunter-42")])
    assert scrubber.feed("It is hunter-4") + scrubber.finish() == f"It is {MASK}"
    assert scrubber.feed("It is a hut, eh") + scrubber.finish() == "It is a hut, eh"


def test_an_excerpt_that_starts_or_ends_inside_a_secret_shows_neither_part():
    key = "0123456789abcdefghijklmnopqrstuv"
    assert Scrubber([SecretStr(key)]).excerpt(f"{key[3:]} failed, and {key[:-3]}") == f"{MASK} failed, and {MASK}"


@pytest.mark.parametrize("spelling", ["abc%2bdef%2fghi%3d", r"abc\u002Bdef/ghi="])
def test_a_secret_is_masked_as_dotnet_spells_it(spelling):
    assert Scrubber([SecretStr("abc+def/ghi=")]).text(spelling) == MASK


def test_the_scrubber_keeps_up_with_the_largest_answer():
    scrubber = Scrubber(SecretStr(base64.b64encode(bytes(range(n, n + 32))).decode()) for n in range(0, 180, 30))
    text = ("The quick brown fox, 0123456789 MIIEvQIBADANBgkqhkiG9w0BAQEFAASC. " * 2**14)[: 2**20]
    for size in (2**20, 64):
        started = time.thread_time()
        with within(5):
            saved = "".join(scrubber.feed(text[at : at + size]) for at in range(0, len(text), size))
        assert saved + scrubber.finish() == text
        print(f"1 MiB in chunks of {size:,}: {time.thread_time() - started:.2f} s.")
