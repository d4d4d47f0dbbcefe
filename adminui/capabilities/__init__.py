"""Providers, repositories, grants and snapshots."""
