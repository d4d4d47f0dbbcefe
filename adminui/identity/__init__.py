"""The organization, and its agents, tags, policies and acceptances."""
