import json
import subprocess
from pathlib import Path

import pytest
from pydantic import SecretStr

from adminui.clients.turnkey import TurnkeyRefused, enclave, secrets
from adminui.reasons import Refused
from agenthost.wire import exports
from tests import needs
from tests.fixtures.exports import bundle_for, export, exported_value, plant

NODE = Path(__file__).parents[1] / "node"


def test_turnkeys_own_crypto_agrees_in_both_directions(turnkey):
    node = needs.program("node")
    if not (NODE / "node_modules/@turnkey/crypto").is_dir():
        needs.missing("Turnkey's crypto library (npm ci --prefix tests/node)")
    activity, key = export(turnkey.root, plant(turnkey, "ops/OURS", "sealed by us: é\n🔑"))
    given = {
        "payload": activity.output["secretPayloads"][0],
        "privateKey": f"{key.private_numbers().private_value:064x}",
        "bundle": bundle_for(turnkey),
        "plaintext": "sealed by them: é",
        "organizationId": turnkey.organization_id,
        "signer": turnkey.enclave_signer,
    }
    seen = json.loads(
        subprocess.check_output([node, NODE / "secrets.js"], input=json.dumps(given).encode(), timeout=60)
    )
    assert seen["opened"] == "sealed by us: é\n🔑"
    [theirs] = turnkey.do(secrets.import_secrets({**seen["sealed"], "encryptionSuite": exports.SUITE}))["secretIds"]
    assert exported_value(turnkey.root, theirs) == "sealed by them: é"
    assert enclave.PRODUCTION_SIGNER in seen["unpinned"]


def test_a_bundle_counts_only_from_the_signer_unaltered_and_for_this_organization(turnkey):
    bundle, other = json.loads(bundle_for(turnkey)), json.loads(bundle_for(turnkey))
    trust = {"signer": turnkey.enclave_signer, "organization_id": turnkey.organization_id}
    posing = {"enclaveQuorumPublic": enclave.PRODUCTION_SIGNER}
    for altered, trusted, code in [
        ({}, {"signer": enclave.PRODUCTION_SIGNER}, "enclave_signer_unknown"),
        (posing, {"signer": enclave.PRODUCTION_SIGNER}, "enclave_bundle_invalid"),
        ({"data": other["data"]}, {}, "enclave_bundle_invalid"),
        ({"data": "zz"}, {}, "enclave_bundle_invalid"),
        ({"version": "v2"}, {}, "enclave_bundle_invalid"),
        ({}, {"organization_id": "another"}, "enclave_bundle_invalid"),
    ]:
        with pytest.raises(Refused, match=code):
            enclave.target_of(json.dumps(bundle | altered), **trust | trusted)


@pytest.mark.parametrize("url", ["https://api.turnkey.com", " https://API.Turnkey.com.:443/", "https://eu.turnkey.com"])
def test_no_setting_unpins_turnkeys_own_signer(url):
    assert enclave.signer_for(url, "04ab") == enclave.PRODUCTION_SIGNER


def test_the_stand_in_takes_a_target_once_and_lists_by_the_page(turnkey, monkeypatch):
    target = enclave.target_of(
        bundle_for(turnkey), signer=turnkey.enclave_signer, organization_id=turnkey.organization_id
    )
    turnkey.do(secrets.import_secrets(secrets.sealed("a", {}, SecretStr("value"), target)))
    with pytest.raises(TurnkeyRefused, match="already used"):
        turnkey.do(secrets.import_secrets(secrets.sealed("b", {}, SecretStr("value"), target)))
    plant(turnkey, "b"), plant(turnkey, "c")
    monkeypatch.setitem(turnkey.root.pages.__kwdefaults__, "page_size", 2)
    assert [each.name for each in secrets.listed(turnkey.root)] == ["c", "b", "a"]
    assert turnkey.requests["list_secrets"] == 2
