"""Secrets that can be told by their shape, so that one pasted into the wrong field goes no further."""

import re

MASK = "[masked]"

_TOKENS = (
    r"sk-[\w-]{0,200}?[A-Za-z0-9]{20}",  # OpenAI, Anthropic and those that copy them
    r"gh[oprsu]_\w{30}|github_pat_\w{30}",
    r"wgb?_[\w-]{43}",  # ours
    r"whsec_[A-Za-z0-9+/]{32}",
    r"hv[bs]\.[\w-]{24}",  # Vault
)
_SHAPE = re.compile(
    rf"(?<![A-Za-z0-9_-])(?:{'|'.join(_TOKENS)})[\w+/=-]*|-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY-----.*",
    re.ASCII | re.DOTALL,
)


def looks_secret(text: str) -> bool:
    return _SHAPE.search(text) is not None


def masked(text: str) -> str:
    return _SHAPE.sub(MASK, text)
