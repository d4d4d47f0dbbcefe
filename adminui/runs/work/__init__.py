"""What a run does with files: its workspace, tool approvals, changes and previews."""
