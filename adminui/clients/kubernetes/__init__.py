"""The part of the Kubernetes API that warm pools need."""
