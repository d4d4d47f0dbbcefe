"""Runs, turns, pods and pools."""
