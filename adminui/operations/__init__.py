"""Durable steps, leases and cleanup duties."""
