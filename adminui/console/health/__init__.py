"""How each part of the installation is, and how old that knowledge is."""
