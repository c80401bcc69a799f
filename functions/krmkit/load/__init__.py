"""Turns files into clusters, whose objects know their file and line."""
