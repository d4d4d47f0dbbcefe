from adminui.audit.models import EventCode


class ExportEvent(EventCode):
    SECRETS_CHANGED = "exports.secrets_changed", "List of secrets changed"
    SECRETS_UNREAD = "exports.secrets_unread", "Secrets could not be listed"
    SIGNER_SET = "exports.signer_set", "Enclave signer set"
    POLICY_DRIFTED = "exports.policy_drifted", "Export policy changed elsewhere"
    POLICY_SETTLED = "exports.policy_settled", "Export policy as expected"
    POLICY_KEPT = "exports.policy_kept", "Export policy change kept"
    PROOF_STARTED = "exports.proof_started", "Export proof started"
    PROOF_ASKED = "exports.proof_asked", "Host asked for export stamps"
    PROOF_ANSWERED = "exports.proof_answered", "Host sent export stamps"
    CHECK_WITNESSED = "exports.check_witnessed", "Probe export witnessed"
    PROOF_PASSED = "exports.proof_passed", "Export proof passed"
    PROOF_STOPPED = "exports.proof_stopped", "Export proof not passed"
