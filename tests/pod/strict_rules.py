"""What an upstream AgentHost demands of a request. The strict pod's rules, written apart from our own formats."""

import base64
import hashlib
import json
import re
from contextlib import suppress
from datetime import UTC, datetime

SETUP = "application/x-agentweaver-agent-setup+json"
PURPOSES = ["default", "assemblybuildtest", "implementationturn", "operatorassistant"]
MODES = ["shared", "localreadonly", "localwritable"]
STRINGS = """runId userId turnBearerToken modelProviderKey toolApprovalApiBaseUrl repositoryAccessToken
    previewRunnerCredential mcpBrokerToken sharedWorkingDirectory workingDirectory sourceRepositoryPath sourceRef
    baseCommitSha expectedTreeHash scratchRoot commitAuthorName commitAuthorEmail projectId agentName"""
OBJECTS = "copilotCredential byokProviderConfiguration effectivePermissionBinding"
OPERATIONS = """observe workspace.read workspace.search workspace.write shell.execute network.access agentweaver.read
    agentweaver.write preview.manage human.interaction"""
POLICY = """repositoryPath shellEnabled direct networkEnabled allowedRepositoryRoots destructiveCommandPatterns
    requireApprovalForAllShell redactPii maxOutputBytes"""


class Answered(Exception):
    def __init__(self, status, body=None):
        self.status, self.body = status, body


def lowered(body):
    return {key.lower(): value for key, value in body.items()}


def read_configure(body):
    """The body with its keys in lower case, plus the effective `directory`."""
    config = lowered(body)
    for names, kind in ((STRINGS, str), (OBJECTS, dict)):
        _demand(all(isinstance(config.get(name), kind | None) for name in names.lower().split()), "Wrong type")
    _demand(isinstance(config.get("autoapprovetools", False), bool), "Wrong type")
    config["purpose"] = _enum(config.get("purpose", 0), PURPOSES)
    config["workspacemode"] = _enum(config.get("workspacemode", 0), MODES)
    _demand(_filled(config, "runid"), "runId is required")
    _demand(binding_is_valid(config.get("effectivepermissionbinding"), config["runid"]), "Invalid binding")
    _demand(_filled(config, "mcpbrokertoken") == (config["purpose"] == "operatorassistant"), "Broker token")
    copilot_is_live = _copilot_is_live(lowered(config.get("copilotcredential") or {}))
    _demand(config.get("byokproviderconfiguration") is not None or copilot_is_live, "No provider")
    if code := _workspace_problem(config):
        raise Answered(422, {"error": code, "message": code})
    return config | {"directory": _directory(config)}


def binding_is_valid(binding, run_id, attempt=None):
    with suppress(KeyError, TypeError, AttributeError):
        binding = lowered(binding)
        policy, operations = lowered(binding["policy"]), binding["allowedoperations"]
        version = "sha256:" + _digest([policy[key] for key in POLICY.lower().split()] + [operations])
        named = [binding[key] for key in ("runid", "attempt", "source", "scope")]
        parent = [binding.get("parentbindingid") or "", binding.get("parentversion") or ""]
        return (
            (binding["schemaversion"], binding["runid"], binding["version"]) == (1, run_id, version)
            and binding["bindingid"] == "epb-" + _digest([1, *named, version, *parent])
            and type(binding["attempt"]) is int
            and attempt in (None, binding["attempt"])
            and _filled(binding, "source", "scope")
            and len(set(operations) & set(OPERATIONS.split())) == len(operations)
        )
    return False


def read_turn(body):
    """The text and the setup. A setup that is not a decodable raw part counts as absent."""
    message = body.get("message") or {}
    if message.get("role") != "ROLE_USER" or not message.get("messageId") or "parts" not in message:
        raise Answered(400)
    setup = None
    for part in message["parts"]:
        if part.get("mediaType") == SETUP:
            with suppress(KeyError, ValueError):
                setup = json.loads(base64.b64decode(part["raw"], validate=True))
    return "".join(part.get("text", "") for part in message["parts"]), setup


def _demand(condition, message):
    if not condition:
        raise Answered(400, message)


def _filled(config, *names):
    return all((config.get(name) or "").strip() for name in names)


def _enum(value, names):
    name = dict(enumerate(names)).get(value) if type(value) is int else str(value).lower()
    _demand(name in names, "Wrong type")
    return name


def _digest(values):
    lines = ["|".join(sorted(v, key=lambda s: s.encode("utf-16-be"))) if type(v) is list else str(v) for v in values]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _copilot_is_live(credential):
    if "expiresat" not in credential:
        return False
    expiry = str(credential["expiresat"])
    _demand(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)", expiry), "Wrong type")
    return _filled(credential, "snapshotreference", "accesstoken") and datetime.fromisoformat(expiry) > datetime.now(
        UTC
    )


def _workspace_problem(config):
    purpose, mode = config["purpose"], config["workspacemode"]
    needed = {"assemblybuildtest": "localreadonly", "implementationturn": "localwritable"}.get(purpose)
    if (needed and mode != needed) or (not needed and mode == "localwritable"):
        return "workspace_mode_invalid"
    if purpose == "implementationturn" and config.get("sourceref") != f"agentweaver/{config['runid']}":
        return "workspace_source_ref_invalid"
    hashes = [
        re.fullmatch("[0-9a-fA-F]{40,64}", config.get(key) or "") for key in ("basecommitsha", "expectedtreehash")
    ]
    if mode != "shared" and not (all(hashes) and _filled(config, "sourcerepositorypath", "sourceref", "scratchroot")):
        return "workspace_configuration_invalid"
    if mode == "localwritable" and not _filled(config, "commitauthorname", "commitauthoremail"):
        return "workspace_commit_identity_invalid"
    return None


def _directory(config):
    run = hashlib.sha256(config["runid"].encode()).hexdigest()[:16]
    if config["purpose"] == "operatorassistant":
        return ""
    if config["workspacemode"] != "shared":
        return f"/local-workspace/{run}/{config['expectedtreehash'].lower()}"
    given = config.get("sharedworkingdirectory") or config.get("workingdirectory")
    return given or f"/local-workspace/fallback-workspace/{run}"
