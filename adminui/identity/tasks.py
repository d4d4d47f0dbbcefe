"""Importing these registers identity's operations and duties."""

from adminui.identity import agents, checks, connection, editing
from adminui.identity.exports import granting, importing, proving
from adminui.operations import queues

__all__ = ["agents", "checks", "connection", "editing", "granting", "importing", "proving"]

queues.every(5)(checks.tick)
