"""Holds the client's requests and the stand-in's replies to Turnkey's own API description."""

import json
from pathlib import Path

import requests
from jsonschema import Draft4Validator
from pydantic import SecretStr

from adminui.clients.turnkey import enclave, secrets, writes
from adminui.clients.turnkey.models import Effect
from adminui.demo.standins.turnkey.activities import ENDPOINTS
from adminui.demo.standins.turnkey.queries import QUERIES
from agenthost.wire import exports
from agenthost.wire.stamp import Key


def use_every_endpoint(turnkey):
    root, do, second = turnkey.root, turnkey.do, Key.generate()
    tag = turnkey.add_tag("agent")
    key = writes.NewKey("key", Key.generate().public_key)
    [user] = do(writes.create_users(writes.NewUser("scout", [key], [tag], "scout@example.com")))["userIds"]
    policy = turnkey.add_fence(tag)
    timed = writes.NewPolicy("timed", Effect.ALLOW, "false", time="CronSpan('0 9 * * *', '1h', 'UTC')")
    batch = do(writes.create_policies(timed))["policyIds"]
    api_key = turnkey.add_api_key(user, Key.generate().public_key, expiration_seconds=60)
    passkey, provider = turnkey.add_authenticator(user), turnkey.add_oauth_provider(user)
    do(writes.Write("ACTIVITY_TYPE_UPDATE_USER", {"userId": user, "userName": "renamed", "userTagIds": [tag]}))
    do(writes.update_user_tag(tag, name="fleet", remove=[user]))
    do(writes.update_policy(policy, name="fence", effect=Effect.DENY, notes="kept"))

    found = root.user(user)
    assert found in root.users()
    assert (found.user_name, found.user_tags, root.tags()[0].tag_name) == ("renamed", [], "fleet")
    assert (found.authenticators[0].authenticator_id, found.oauth_providers[0].provider_id) == (passkey, provider)
    assert api_key in [each.api_key_id for each in root.api_keys(user)]
    [fence] = [each for each in root.policies() if each.policy_id == policy]
    assert (fence.notes, fence.condition) == ("kept", "activity.resource == 'CREDENTIAL'")
    assert root.whoami().user_id in root.root_quorum().user_ids

    do(writes.delete_api_keys(user, api_key))
    do(writes.delete_authenticators(user, passkey))
    do(writes.delete_oauth_providers(user, provider))
    left = root.user(user)
    assert (len(left.api_keys), left.authenticators, left.oauth_providers) == (1, [], [])
    do(writes.delete_policies(*batch))
    do(writes.delete_user_tags(tag))
    do(writes.delete_users(user))
    assert root.user(user) is None

    turnkey.add_root_user("second", second.public_key, threshold=2)
    for approve in (False, True):
        waiting = root.submit(writes.delete_policy(policy))
        assert root.pending_activities() == [root.activity(waiting.id)]
        turnkey.client(second).vote(waiting, approve=approve)
    assert (len(root.evaluations(waiting.id)), root.policies(), root.tags()) == (2, [], [])


def use_the_secrets_endpoints(turnkey):
    [bundle] = turnkey.do(secrets.init_import(1, "test"))["enclaveTargetMessages"]
    target = enclave.target_of(bundle, signer=turnkey.enclave_signer, organization_id=turnkey.organization_id)
    turnkey.do(secrets.import_secrets(secrets.sealed("ops/TOKEN", {"scope": "ops"}, SecretStr("value"), target)))
    [secret] = secrets.listed(turnkey.root)
    exported = {"secretId": secret.secret_id, "targetPublicKey": target, "encryptionSuite": exports.SUITE}
    turnkey.do(writes.Write(exports.TYPE, {"secrets": [exported]}))


def test_every_request_and_reply_fits_the_swagger(turnkey, monkeypatch):
    swagger = json.loads((Path(__file__).parents[1] / "data/turnkey.swagger.json").read_bytes())
    for name, definition in swagger["definitions"].items():
        if "properties" in definition and name != "protobufAny":
            definition["additionalProperties"] = False  # so that a misspelt optional field fails
    exchanges, send = [], requests.Session.send

    def recording(session, request, **options):
        response = send(session, request, **options)
        exchanges.append((request.path_url, json.loads(request.body), response.status_code, response.json()))
        return response

    monkeypatch.setattr(requests.Session, "send", recording)
    use_the_secrets_endpoints(turnkey)
    use_every_endpoint(turnkey)

    assert set(turnkey.requests) == {*QUERIES, *ENDPOINTS.values()} - {"delete_secrets"}  # newer than the swagger
    assert len(exchanges) == turnkey.requests.total()
    validator = Draft4Validator(swagger)
    for path, request, status, reply in exchanges:
        operation = swagger["paths"][path]["post"]
        validator.evolve(schema=operation["parameters"][0]["schema"]).validate(request)
        validator.evolve(schema=operation["responses"]["200" if status == 200 else "default"]["schema"]).validate(reply)
