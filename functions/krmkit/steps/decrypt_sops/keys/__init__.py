"""Finds the keys, which come from whoever runs the command and never from the files being rendered."""
