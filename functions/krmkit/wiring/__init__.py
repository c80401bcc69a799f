"""Reads which objects a cluster has, and where its objects name each other."""
