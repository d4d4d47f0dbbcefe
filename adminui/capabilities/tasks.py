"""Importing these registers their operations, duties and signal receivers."""

from adminui.capabilities import copilot, copilot_tokens, github_apps, grants, repositories, repository_tokens, trial

__all__ = ["copilot", "copilot_tokens", "github_apps", "grants", "repositories", "repository_tokens", "trial"]
