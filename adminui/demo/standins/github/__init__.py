"""A stand-in for GitHub, laid out like Enterprise Server: pages at the root, and the API under /api/v3."""
