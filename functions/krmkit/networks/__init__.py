"""Compares a cluster's addons with its networks, for the `networks` rules and inject-cidrs."""
