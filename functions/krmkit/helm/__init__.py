"""A Helm release, its chart and its effective values, whatever object wraps it."""
