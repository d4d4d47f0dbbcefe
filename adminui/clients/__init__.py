"""One client for each remote system. Each owns its timeouts, retries and reasons; none imports Django."""
