"""Stages Helm charts and renders them."""
