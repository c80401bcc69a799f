"""Reads who can log in to a cluster, and what they may do: OIDC providers, bindings and roles."""
