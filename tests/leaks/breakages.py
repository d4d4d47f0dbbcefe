"""Each harness must fail when the product is broken on purpose. `make sweep` names this file; `make test` does not."""

import logging

import pytest
from django.utils.safestring import mark_safe

from adminui.clients import http, turnstream
from adminui.reasons import catalogue
from adminui.runs import callbacks
from adminui.runs.models import Run
from adminui.secretstore import database
from adminui.secretstore.scrub import Scrubber
from adminui.web import middleware, misplaced
from adminui.web.schemas import Paging
from tests.guards import test_bad_input, test_credentials, test_readers, test_web
from tests.leaks import errands, everywhere, test_sweep, test_wrong_field
from tests.leaks.doors import Door

pytestmark = pytest.mark.timeout(600)


def fails(saying, harness, *arguments):
    with pytest.raises(AssertionError, match=saying):
        harness(*arguments)


def test_the_sweep_sees_a_key_that_is_saved_from_model_output_or_logged_in_hex(world, monkeypatch):
    monkeypatch.setattr(Scrubber, "feed", lambda scrubber, chunk: chunk)
    seal, logger = database.seal, logging.getLogger("adminui")
    monkeypatch.setattr(database, "seal", lambda name, plain: logger.debug(plain.hex()) or seal(name, plain))
    world.pages["auditor"].get(f"/runs/{errands.run_on_a_strict_pod(world).pk}/")
    fails(r"(?s)in database write.*in log line adminui \(hex\)", test_sweep.assert_no_leak, world)


def test_the_sweep_sees_a_redirect_that_is_followed(world, monkeypatch):
    monkeypatch.delattr(http._Session, "get_redirect_target")
    with world.remotes["receiver"].failing(307):
        errands.report(world)
    fails("POST", test_sweep.assert_no_leak, world)


def test_the_count_of_reasons_sees_one_that_no_test_drives(monkeypatch):
    driven = catalogue().keys() - everywhere.CANNOT_BE_DRIVEN.keys()
    assert everywhere.gaps(driven) == []
    monkeypatch.setitem(catalogue(), "new_reason", catalogue()["not_found"])
    assert everywhere.gaps(driven) == ["No test drove new_reason."]


def test_the_paste_harness_sees_a_field_that_keeps_a_secret(world, monkeypatch):
    monkeypatch.setattr(misplaced, "looks_secret", lambda text: False)
    fails("a paste", test_wrong_field.test_a_recognisable_secret_in_any_field_is_neither_shown_logged_nor_stored, world)


def test_the_token_matrix_sees_a_callback_that_takes_any_token(world, monkeypatch):
    monkeypatch.setattr(callbacks, "_caller", lambda request, pk: Run.objects.get(pk=pk))
    harness = test_credentials.test_each_of_a_runs_tokens_opens_only_its_own_doors_and_none_after_release
    fails(": (callback|tool policy)", harness, world)


def test_the_header_check_sees_a_page_that_may_be_cached(world, monkeypatch):
    monkeypatch.setattr(
        middleware, "add_never_cache_headers", lambda reply: reply.setdefault("Cache-Control", "public")
    )
    fails("no-store", test_web.test_every_page_forbids_and_holds_no_inline_script_and_no_reply_may_be_cached, world)


def test_the_field_harness_sees_text_that_becomes_markup(world, monkeypatch):
    monkeypatch.setattr("django.forms.widgets.Widget.format_value", lambda widget, value: mark_safe(value or ""))
    monkeypatch.setattr(test_bad_input, "all_doors", lambda world: [Door("POST", "/people/new/", "username", {})])
    fails("markup", test_bad_input.test_no_text_in_any_field_breaks_a_page_or_a_route_or_holds_it_up, world)


def test_schemathesis_sees_a_route_that_raises(world, monkeypatch):
    monkeypatch.setattr(Paging, "page", lambda paging, rows: 1 / 0)
    monkeypatch.setattr(
        test_bad_input, "share", lambda all, quick: [it for it in all if it.path == "/api/v1/providers"]
    )
    fails("ZeroDivision", test_bad_input.test_no_request_that_schemathesis_makes_from_the_spec_breaks_a_route, world)


def test_hypothesis_sees_a_scrubber_that_forgets_the_last_chunk(monkeypatch):
    monkeypatch.setattr(Scrubber, "_open_tail", lambda scrubber, text: len(text))
    fails("==", test_readers.test_no_spelling_of_any_secret_survives_a_stream_however_it_is_split)


def test_hypothesis_sees_a_stream_reader_that_lets_an_error_through(monkeypatch):
    monkeypatch.setattr(turnstream, "_decoded", turnstream.decode_frame)
    with pytest.raises(ValueError, match="validation error"):
        test_readers.test_any_stream_ends_finished_or_refused_and_the_same_wherever_it_is_split()
