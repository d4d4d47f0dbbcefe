"""Stand-ins for outside services. They are reached over HTTP and enforce the real contracts."""
