"""Signed webhooks, in the Standard Webhooks format."""
