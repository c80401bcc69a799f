"""Write KRM functions in Python. What a function does not change stays byte for byte."""

from ._config import Config, config_schema, load_config
from ._entry import chain, main, run
from ._object import KubeObject, dump_objects, parse_objects
from ._resource_list import ResourceList
from ._results import KrmError, Location, Result, Results, Severity
from ._selector import Selector
from ._view import Leaf, View

__all__ = [
    "Config",
    "KrmError",
    "KubeObject",
    "Leaf",
    "Location",
    "ResourceList",
    "Result",
    "Results",
    "Selector",
    "Severity",
    "View",
    "chain",
    "config_schema",
    "dump_objects",
    "load_config",
    "main",
    "parse_objects",
    "run",
]
