"""Bad input gives its own reason, keeps what was typed, secrets aside, and leaves nothing behind."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from adminui.identity import checks, intake, pasted
from adminui.identity.models import Agent
from adminui.operations.models import Duty
from adminui.reasons import Refused
from agenthost.wire.stamp import Key

PUBLIC = "03fd65175501334dc30abcc6489015cb98d112909f68c36ed7d727e0c1f6e42a85"
OTHER = Key.generate().public_key
PRIVATE = "02" + "5f1c9be07a" * 6 + "d4"
KEY_FILE = json.dumps({"public_key": PUBLIC, "private_key": PRIVATE, "curve": "p256"})
POINT = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(PUBLIC))


def everything_stored():
    return str([list(model._base_manager.values()) for model in apps.get_models()])


def spaced(text):
    return " ".join(text[at : at + 8] for at in range(0, len(text), 8))


@pytest.mark.parametrize(
    "typed",
    [
        f"  {PUBLIC}\r\n",
        PUBLIC.upper(),
        f"0x{PUBLIC}",
        spaced(PUBLIC),
        f"{PUBLIC[:50]}\n{PUBLIC[50:]}",
        f"Public key: {PUBLIC}",
        json.dumps({"publicKey": PUBLIC, "path": f"/home/agent/{PUBLIC}.json"}),
        POINT.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint).hex(),
    ],
)
def test_a_public_key_is_taken_as_people_paste_it(typed):
    assert intake.clean_key(typed) == PUBLIC


def test_each_bad_input_has_its_own_reason_and_keeps_what_was_typed(signed_in, api, turnkey, accepted_agent, subtests):
    operator, taken = signed_in("operator"), accepted_agent.public_key
    for name, public_key, code in [
        ("helper", "not a key", "public_key_malformed"),
        ("helper", PUBLIC[:-1], "public_key_malformed"),
        ("helper", "05" + PUBLIC[2:], "public_key_malformed"),
        ("helper", "02" + "f" * 64, "public_key_mistyped"),
        ("helper", taken.upper(), "public_key_used"),
        ("helper", turnkey.root_key.public_key, "public_key_used"),
        ("Release-Notes", PUBLIC, "agent_name_taken"),
        ("root", PUBLIC, "agent_name_taken"),
        ("two words", PUBLIC, "agent_name_invalid"),
    ]:
        with subtests.test(code):
            page = operator.post("/agents/new/", {"name": name, "public_key": public_key})
            assert (page.status_code, f'data-reason="{code}"' in page.text) == (422, True)
            assert (f'value="{name}"' in page.text, f'value="{public_key}"' in page.text) == (True, True)
            reply = api("operator").post("/api/v1/agents", {"name": name, "public_key": public_key})
            assert reply.json()["reason"]["code"] == code
    assert Agent.objects.count() == 1


def test_a_private_key_is_neither_echoed_nor_stored_wherever_it_is_pasted(signed_in, api, organization, subtests):
    admin = signed_in("admin")
    pastes = [PRIVATE, f"0x{PRIVATE.upper()}", spaced(PRIVATE), KEY_FILE, f"{PUBLIC} {PRIVATE}", f"{PUBLIC}{PRIVATE}"]
    for number, secret in enumerate(pastes):
        with subtests.test(number=number):
            replies = [
                admin.post("/agents/new/", {"name": "helper", "public_key": secret}),
                admin.post("/agents/new/", {"name": secret, "public_key": PUBLIC}),
                admin.post("/agents/batches/new/", {"agents": f"good, {OTHER}\nhelper, {secret}"}),
                admin.post("/agents/batches/new/", {"agents": f"{secret}\t{PUBLIC}"}),
                admin.post("/agents/batches/new/", {"agents": f"helper {secret}"}),
                admin.post("/tags/new/", {"name": secret}),
                api("operator").post("/api/v1/agents", {"name": "helper", "public_key": secret}),
                api("operator").post("/api/v1/agents/batches", {"agents": f"helper,{secret}"}),
            ]
            for reply in replies:
                assert "private_key_pasted" in reply.text or "looks like a private key" in reply.text
                assert PRIVATE[8:16] not in reply.text.lower()
            assert 'value="helper"' in replies[0].text
    assert PRIVATE[8:16] not in everything_stored().lower()
    assert not Agent.objects.exists()


def test_an_unreachable_turnkey_is_named_and_holds_neither_name_nor_key(api, worker, organization, turnkey):
    turnkey.stop()
    for name, public_key in [("one", PUBLIC), ("two", OTHER), ("one", OTHER), ("three", OTHER), ("two", PUBLIC)]:
        reply = api("operator").post("/api/v1/agents", {"name": name, "public_key": public_key})
        worker.drain()
        agent = api("operator").get(f"/api/v1/agents/{reply.json()['id']}").json()
        assert (agent["name"], agent["state"], agent["reason"]["code"]) == (name, "refused", "turnkey_unreachable")
    assert not Duty.objects.filter(subject_kind="agent").exists()
    assert api("operator").post(f"/api/v1/agents/{agent['id']}/revoke").json()["state"] == "revoked"


@pytest.mark.parametrize(
    "text",
    [
        f"one,{PUBLIC}\ntwo,{OTHER}",
        f"one {PUBLIC}\r\n\r\n  two\t{OTHER}  \r\n",
        f"# our fleet\none: {PUBLIC}\n{OTHER}, two\n",
        f'\ufeffFleet, as of today\n;;\n"Public Key";Team;Name\n{PUBLIC.upper()};"a, b";one\n;;\n{OTHER};c;two\n',
        f"name|public_key\rone|{PUBLIC}\rname|public_key\rtwo|{OTHER}\r",
    ],
)
def test_a_list_is_read_as_people_save_it(text):
    assert [(row.name, row.public_key, row.refusal) for row in pasted.read(text)] == [
        ("one", PUBLIC, None),
        ("two", OTHER, None),
    ]


@pytest.mark.parametrize("text", ["", "name,public_key\n", "a,b\n" * 201, "x" * 100_001, "n\x00a\x00"])
def test_an_unreadable_list_is_refused_as_a_whole(text):
    with pytest.raises(Refused, match="agent_list_unreadable"):
        pasted.read(text)


@pytest.mark.parametrize("without_detail", [False, True])
def test_a_batch_has_a_preview_a_result_per_row_and_costs_at_most_3n_plus_10(
    signed_in, worker, organization, turnkey, new_host, without_detail
):
    turnkey.switches.denial_without_detail = without_detail
    operator, hosts = signed_in("operator"), [new_host() for _ in range(8)]
    rows = [f"agent-{n},{host.public_key}" for n, host in enumerate(hosts)]
    text = "\n".join(["name,public_key", *rows, f"again,{hosts[0].public_key}", "broken,02ab"])
    turnkey.requests.clear()
    preview = operator.post("/agents/batches/new/", {"file": SimpleUploadedFile("fleet.csv", text.encode("utf-8-sig"))})
    assert "8 of 10 can be provisioned" in preview.text
    assert (turnkey.requests.total(), Agent.objects.count()) == (0, 0)

    [page] = {operator.post("/agents/batches/new/", {"agents": text, "provision": ""}).url for _ in range(2)}
    for host in hosts:
        host.work()
    assert turnkey.requests.total() <= 3 * 8 + 10
    if without_detail:
        checks.tick()
        worker.skip_ahead()
    result = operator.get(page).text
    assert all(part in result for part in ("8 of 10 accepted", "public_key_used", "Line 2 has it", "key_malformed"))


def test_a_row_that_clashes_at_turnkey_does_not_sink_its_batch(api, worker, organization, turnkey):
    turnkey.add_user("made-a-moment-ago", PUBLIC)
    batch = api("operator").post("/api/v1/agents/batches", {"agents": f"one {PUBLIC}\ntwo {OTHER}"}).json()
    worker.drain()
    one, two = api("auditor").get(f"/api/v1/agents/batches/{batch['id']}").json()["rows"]
    assert (one["state"], one["reason"]["code"], two["state"]) == ("refused", "public_key_used", "provisioning")
    assert Agent.objects.get(name="two").user_id
