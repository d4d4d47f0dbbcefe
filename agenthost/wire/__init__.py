"""Formats that both the console and the agent side use, defined once."""
