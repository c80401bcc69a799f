"""The schemas of Kubernetes kinds, and what the API server would refuse in an object."""
