"""Long-lived processes that an operator starts on a run's workspace, each in a sandbox of its own."""
