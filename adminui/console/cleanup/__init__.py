"""What is left over, and removing it safely."""
