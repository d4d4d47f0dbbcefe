"""Events and their hash chain."""
