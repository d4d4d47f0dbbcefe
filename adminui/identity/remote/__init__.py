"""Talking to Turnkey as the organization: its key, its pace and its writes."""
