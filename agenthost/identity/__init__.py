"""An agent host's side of its identity: its tk profile, and its calls to the console."""
