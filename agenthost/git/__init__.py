"""A run's repository. Its token is used only in a private copy, into which nothing but a patch ever crosses."""
