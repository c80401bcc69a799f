"""Reads who can log in to a cluster: API servers' settings, OIDC providers and the names of subjects."""
