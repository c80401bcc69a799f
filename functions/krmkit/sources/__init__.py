"""Turns what is on disk into objects that know their file and line."""
