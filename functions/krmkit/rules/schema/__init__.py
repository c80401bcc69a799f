"""Rules about what the API server would refuse in an object."""
