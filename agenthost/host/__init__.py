"""The AgentHost: a pod that waits in standby, is configured once for one run, and answers that run's turns."""
