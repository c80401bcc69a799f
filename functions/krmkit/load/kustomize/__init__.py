"""Follows kustomizations, builds them, and traces a built field to its source."""
