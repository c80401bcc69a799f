"""Which objects and steps belong to which cluster."""
