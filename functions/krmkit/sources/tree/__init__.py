"""Follows a Flux or Argo CD repository from its entry points to every object that each cluster gets."""
