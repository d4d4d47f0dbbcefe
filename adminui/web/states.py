"""How each state looks. The icon differs with the tone, so a state reads without colour.

It is one list so that a word looks the same whatever it describes. A test names any model's state that it lacks.
"""

ICONS = {
    "good": "circle-check",
    "busy": "loader-circle",
    "warn": "triangle-alert",
    "bad": "circle-x",
    "idle": "circle-dot",
}

_STATES = {
    "good": """accepted active allow approved completed connected done gone granted healthy passed proven ready
        removed warm""",
    "busy": """checking connecting launching provisioning queued releasing repairing revoking running starting
        stopping streaming""",
    "warn": "drifted due inconclusive locked orphaned outstanding paused reauthorize stale unproven waiting",
    "bad": "denied deny down failed refused rejected",
    "idle": "abandoned cancelled claimed expired held released revoked stopped withdrawn",
}
TONES = {state: tone for tone, states in _STATES.items() for state in states.split()}
