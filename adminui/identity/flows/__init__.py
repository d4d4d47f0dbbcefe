"""The operations on an agent or on the organization, and their steps."""
