"""Every kind of secret goes through successes and failures, and is then looked for everywhere."""

from itertools import count, product

import pytest

from adminui.reasons.pod import BY_POD_CODE
from adminui.runs import transcript
from adminui.secretstore.scrub import MASK
from tests.leaks import addresses, errands
from tests.leaks.haystack import Haystack
from tests.leaks.size import LONG, share
from tests.leaks.world import ROLES

STATUSES = (200, 302, 307, 400, 401, 403, 404, 409, 422, 429, 500, 503)
AT_EVERY_REQUEST = (307, 400)
"""The others fail an errand from its first request on."""
pytestmark = pytest.mark.timeout(3000 if LONG else 120)


def read_everything(world, roles=ROLES[1:]):
    """Returns the routes that showed nothing."""
    unread = set()
    for route in (*addresses.page_routes("GET"), *addresses.api_routes("GET")):
        clients = world.programs if route.startswith(("/api/", "/metrics")) else world.pages
        urls = addresses.filled(route)
        shown = [url for url in urls[: 12 if LONG else 2] if read(clients["admin"], url)]
        for role, url in share(product(roles, shown[:4]), quick=len(route) % 3 == 0):
            read(clients[role], url)
        if not shown:
            unread.add(route)
    return unread - {"/accounts/sso/callback/"}  # it needs a provider, and tests/accounts has one


def read(client, url):
    """The page, and if it has them its partial and its exports."""
    reply = client.get(url)
    content = reply.getvalue()
    if b'id="poll-' in content and LONG:
        client.get(url, headers={"HX-Request": "true", "X-Seen": "older"})
    if b"format=" in content or (LONG and url.startswith("/api/")):
        for extension in ("csv", "jsonl"):
            client.get(url, {"format": extension}).getvalue()
    return reply.status_code != 404


def assert_no_leak(world):
    world.collect()
    watch = world.watch
    assert not (leaks := watch.leaks()), "\n".join(leaks)
    assert world.bystander.requests == []
    print(f"{len(watch.secrets)} secrets, {len(watch.reasons)} reasons, {watch.seen.size:,} bytes:", watch.seen.items)


def test_no_secret_shows_when_all_goes_well_and_pods_and_models_repeat_what_they_hold(world):
    live = world.launch("[stand-in: echo-key]", repository="acme/website")
    echoed = errands.run_on_a_strict_pod(world, ["echo_directory"], provider="copilot", purpose="OperatorAssistant")
    assert [MASK in transcript.answer(run.turns.get()) for run in (live, echoed)] == [True, True]
    errands.run_on_a_strict_pod(world, ["echo_error"], repository="acme/website")
    errands.run_on_a_strict_pod(world, turn=["echo_error"], repository="acme/website")
    for errand in (errands.create_app, errands.import_secret, errands.keep_house):
        errand(world)
    if LONG:
        errands.prove_exports(world)
        errands.work_in_a_repository(world)
    unread = read_everything(world)
    assert_no_leak(world)
    print("Routes with no row:", sorted(unread))
    assert {"reply", "export", "webhook", "log line", "broker message", "pod file"} <= set(world.watch.seen.items)
    assert not (LONG and unread), "Give these a row in errands.keep_house"


def test_no_secret_shows_or_follows_a_redirect_when_any_request_fails_with_an_echo(world):
    cases = [(name, errand) for name, its in errands.BY_REMOTE.items() for errand in its]
    failures = 0
    for name, errand in cases:
        remote = world.remotes[name]
        for status in STATUSES if LONG else AT_EVERY_REQUEST:
            for spared in count() if LONG and status in AT_EVERY_REQUEST else [0]:
                before = remote.failed
                with remote.failing(status, after=spared):
                    errand(world)
                errands.recover(world)
                if remote.failed == before:
                    assert spared, f"{errand.__name__} asked nothing of {name}"
                    break
                failures += 1
    for code in share(BY_POD_CODE, quick=1):
        errands.fail_a_turn(world, code)
        failures += 1
    world.beat()
    if LONG:
        read_everything(world, roles=())
    print(f"{failures} failures.", end=" ")
    assert_no_leak(world)


@pytest.mark.parametrize(
    "spelling", ["c2stb25lL3R3byt0aHJlZS1mb3Vy", "YXNrLW9uZS90d28rdGhyZWUtZm91cg", "sk-one%2Ftwo%2Bthree-four"]
)
def test_the_search_finds_an_encoded_secret(spelling):
    seen = Haystack()
    seen.add("reply", "/", f"<p>{spelling}</p>")
    assert seen.find({"sk-one/two+three-four": "here"})
