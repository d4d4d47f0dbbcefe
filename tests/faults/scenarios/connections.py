from urllib.parse import parse_qsl, urlsplit

from pydantic import SecretStr

from adminui.capabilities import copilot, github_apps, repositories, revocation, trial
from adminui.capabilities.models import Provider, State
from adminui.clients.http import session
from adminui.console.oversight import verification
from adminui.console.webhooks import delivery, subscriptions
from adminui.reasons import github as reasons
from tests.faults.scenarios.registry import insist, scenario, unique


def is_active(connection):
    connection.refresh_from_db()
    return connection.state == State.ACTIVE


@scenario("github_app_check", "repository_look_up")
def connect_a_repository(world, github):
    app_id, key = github.add_app()
    made = []
    insist(
        world,
        lambda: made.append(github_apps.enter(app_id=app_id, private_key=key, github_url=github.url)),
        lambda: is_active(made[-1]),
    )
    known = repositories.Repository.objects.first()
    repository = known or repositories.add(name="acme/website", app=made[-1], access="write")
    insist(
        world,
        lambda: repositories.connect_again(repository, app=made[-1], access="write"),
        lambda: is_active(repository),
    )
    revocation.revoke(made[-1])
    yield


@scenario("github_app_create", may_end=[reasons.MANIFEST_CODE_REJECTED])  # the code works once, for a worker that died
def create_an_app(world, github, origin):
    app = github_apps.begin_manifest(name=unique("app"), organization="", github_url=github.url)
    world.drain()
    form = github_apps.manifest_form(app)
    with session() as http:
        back = http.post(form["action"], {"manifest": form["manifest"], "confirmed": "yes"}).headers["Location"]
    query = dict(parse_qsl(urlsplit(back).query))
    github_apps.receive_code(app, code=SecretStr(query["code"]), state=query["state"])
    world.settle()
    assert not is_active(app) or github_apps.signed(app)
    revocation.revoke(app)
    yield


@scenario("copilot_authorize", may_end=[reasons.DEVICE_EXPIRED])  # as does a device code
def authorize_copilot(world, github):
    provider = copilot.add(name=unique("copilot"), model="auto", client_id=github.client_id, github_url=github.url)

    def approve():
        provider.refresh_from_db()
        asked = copilot.prompt(provider)
        waiting = [device.user_code for device in github.world.devices.values() if device.answer == "pending"]
        if asked and asked["user_code"] in waiting:
            github.answer(asked["user_code"])

    world.actors.append(approve)
    world.settle()
    world.actors.remove(approve)
    revocation.revoke(provider)
    yield


@scenario("provider_test", "webhook", "verify_audit")
def try_a_provider_a_webhook_and_the_chain(world, provider, receiver):
    trial.start(provider)
    verification.start()
    receiver.taken.clear()
    webhook = subscriptions.add(url=SecretStr(receiver.url), secret=SecretStr(receiver.secret), topics=delivery.Topic)
    subscriptions.send_test(webhook)
    world.settle()
    assert len({message_id for message_id, _ in receiver.taken}) == 1
    assert Provider.objects.get().test_state != Provider.Test.CHECKING
    subscriptions.remove(webhook)
    yield
