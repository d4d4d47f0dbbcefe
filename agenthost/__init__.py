"""All that runs beside an agent. Never imports Django or the console."""
