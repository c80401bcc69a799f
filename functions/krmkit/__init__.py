"""KRM functions that render a cluster's facts into what runs on it.

The command is the interface; nothing in this package is public Python API.
"""

__version__ = "0.2.0"
