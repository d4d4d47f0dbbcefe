"""What spans subjects: the overview, the audit page, the API root and the process that serves them."""
