"""Importing these registers their operations and duties."""

from adminui.capabilities import copilot, copilot_tokens, github_apps, repositories, repository_tokens, trial

__all__ = ["copilot", "copilot_tokens", "github_apps", "repositories", "repository_tokens", "trial"]
