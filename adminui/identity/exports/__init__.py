"""Export grants: Turnkey secrets, the policies that let a tag export them, and the proof from an agent's key."""
