"""Reading the organization back, and noticing what changed."""
