"""Views. They read the mirror and start operations; none calls Turnkey."""
