"""Importing this registers the verification and the periodic work."""
