"""One module for each `warmgate-agent` command."""
