"""Secrets in the clear, and encrypted data that cannot be opened. These rules need no key."""
