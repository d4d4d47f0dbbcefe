"""Where whatever the model chooses is run: listed mounts, its own processes, and a network of its own."""
