"""What the identity scene is made of: local agent hosts, changes behind Warmgate's back, and sample agents."""
