import json

import pytest
from pydantic import ValidationError

from adminui.reasons.pod import BY_POD_CODE
from agenthost.models.transport import http_client
from agenthost.wire.addresses import keeps_secrets
from agenthost.wire.base import first_problem
from agenthost.wire.binding import Operation, PermissionBinding, SandboxPolicy, issue_binding, least_binding
from agenthost.wire.configure import ByokProvider, ConfigureRequest, Purpose, WorkspaceMode
from agenthost.wire.failures import Failure
from tests.pod.strict_rules import binding_is_valid
from tests.pod.support import copilot

PROVIDER = {"type": "openai", "baseUrl": "https://models.example/v1", "model": "m", "apiKey": "key-marker"}


def test_binding_hashes_match_the_vector_from_dotnet():
    policy = SandboxPolicy(repository_path="/workspace/demo", destructive_command_patterns=("rm -rf", "git push"))
    operations = [Operation.WORKSPACE_READ, Operation.OBSERVE]
    binding = issue_binding(run_id="run-1", source="dashboard", operations=operations, policy=policy)
    assert binding.version == "sha256:e03ad6965756325b60a45e070acb06cf8c6d6a19d81ce18df10678ebb503b1fc"
    assert binding.binding_id == "epb-d0f97227fd01910741ff24d36e480e0d875043da9b71644818844dd28a1725f8"
    assert binding_is_valid(binding.to_wire(), "run-1")


@pytest.mark.parametrize("change", [{"allowedOperations": ["shell.execute"]}, {"attempt": 2}, {"schemaVersion": 2}])
def test_an_edited_binding_is_invalid_on_both_sides(change):
    edited = least_binding("run-1").to_wire() | change
    assert not binding_is_valid(edited, "run-1")
    with pytest.raises(ValidationError):
        PermissionBinding.model_validate(edited)


def test_an_intersection_takes_the_narrower_of_each_value_either_way_round():
    policy = SandboxPolicy(
        repository_path="/workspace",
        direct=True,
        redact_pii=False,
        allowed_repository_roots=("/\uff5e", "/\U0001f600"),
        destructive_command_patterns=(),
        max_output_bytes=10**9,
    )
    wide, least = issue_binding(run_id="run-1", operations=Operation, policy=policy), least_binding("run-1")
    assert wide.intersect(least).version == least.intersect(wide).version == least.version
    assert binding_is_valid(wide.to_wire(), "run-1")
    assert binding_is_valid(wide.intersect(least).to_wire(), "run-1")


def test_only_to_wire_opens_secrets():
    tokens = ("turn_bearer_token", "repository_access_token", "preview_runner_credential", "mcp_broker_token")
    request = ConfigureRequest(
        run_id="run-1",
        byok_provider_configuration=PROVIDER | {"headers": {"X-Gateway": "marker"}},
        copilot_credential=copilot(),
        **dict.fromkeys(tokens, "marker"),
    )
    assert "marker" not in repr(request) + request.model_dump_json() + str(request.model_dump())
    assert json.dumps(request.to_wire()).count("marker") == 7
    assert ConfigureRequest.model_validate_json(json.dumps(request.to_wire())) == request


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"apiKey": "marker\nsecond line"}, "apiKey"),
        ({"apiKey": "  "}, "apiKey"),
        ({"baseUrl": "https://user:marker@models.example"}, "baseUrl"),
        ({"baseUrl": "https://models.example/v1?key=marker"}, "baseUrl"),
        ({"baseUrl": "https://models.example:marker"}, "baseUrl"),
        ({"baseUrl": "marker"}, "baseUrl"),
        ({"type": "marker"}, "type"),
        ({"type": "azure"}, "bare origin"),
        ({"headers": {"Authorization: marker": "x"}}, "headers"),
    ],
)
def test_a_bad_provider_is_named_and_never_quoted(change, named):
    with pytest.raises(ValidationError) as raised:
        ByokProvider.model_validate(PROVIDER | change)
    assert named in first_problem(raised.value)
    assert "marker" not in first_problem(raised.value) + str(raised.value)


def test_a_provider_as_pasted_equals_a_clean_one():
    pasted = PROVIDER | {"baseUrl": " https://models.example/v1/\n", "apiKey": " key-marker\r\n", "model": "m "}
    assert ByokProvider.model_validate(pasted) == ByokProvider.model_validate(PROVIDER)


def test_keys_and_enums_are_read_as_dotnet_reads_them():
    body = '{"RUNID": "r", "purpose": "assemblybuildtest", "WorkspaceMode": 1, "userId": null, "later": 1}'
    request = ConfigureRequest.model_validate_json(body)
    assert (request.purpose, request.workspace_mode) == (Purpose.ASSEMBLY_BUILD_TEST, WorkspaceMode.LOCAL_READ_ONLY)


def test_every_failure_of_our_host_has_a_reason():
    assert set(Failure) <= set(BY_POD_CODE)


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        *((url, True) for url in ("https://example.com/a?b", "http://localhost:1", "http://127.0.0.2", "http://[::1]")),
        *(
            (url, False)
            for url in ("http://example.com", "http://localhost.example.com", "https://", "ftp://localhost")
        ),
        *((url, False) for url in ("http://a@localhost", "https://example.com:port", "https://example.com/a b")),
    ],
)
def test_only_https_and_loopback_keep_secrets(url, safe):
    assert keeps_secrets(url) is safe


@pytest.mark.parametrize(
    ("url", "proxied"), [("https://example.com", True), ("http://model.svc", False), ("https://127.0.0.2", False)]
)
def test_a_key_never_goes_to_a_proxy_in_the_clear(url, proxied):
    assert http_client(url, through_proxy=True).trust_env is proxied
