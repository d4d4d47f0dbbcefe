"""The pages under /capabilities/."""
