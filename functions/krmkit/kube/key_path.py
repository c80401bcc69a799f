"""Where a value is in a document: the keys and list indexes that lead to it."""

Key = str | int
KeyPath = tuple[Key, ...]
