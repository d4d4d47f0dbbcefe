"""The demo: stand-ins for outside services, and sample data."""
