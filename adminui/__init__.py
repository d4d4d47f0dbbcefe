"""The Warmgate console."""
