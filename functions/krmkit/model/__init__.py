"""The types that loaders make and rules read. Nothing here reads or writes a file."""
