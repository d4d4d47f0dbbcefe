"""A stand-in for Turnkey: one organization, for the demo and tests. It is not Turnkey and protects nothing.

It shares only the policy grammar with the product, so that a mistake in one does not hide in the other.
"""
