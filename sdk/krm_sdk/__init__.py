"""Write KRM functions in Python. What a function does not change stays byte for byte."""

from ._config import Config, config_kind, config_schema, load_config
from ._document import Document, alias_growth, decode_text, dump_objects, parse_documents
from ._entry import chain, main, run
from ._field_path import FieldPath
from ._object import KubeObject, parse_objects
from ._resource_list import ResourceList
from ._results import KrmError, Location, Result, Results, Severity, one_line
from ._selector import Selector
from ._view import Leaf, Raw, View

__all__ = [
    "Config",
    "Document",
    "FieldPath",
    "KrmError",
    "KubeObject",
    "Leaf",
    "Location",
    "Raw",
    "ResourceList",
    "Result",
    "Results",
    "Selector",
    "Severity",
    "View",
    "alias_growth",
    "chain",
    "config_kind",
    "config_schema",
    "decode_text",
    "dump_objects",
    "load_config",
    "main",
    "one_line",
    "parse_documents",
    "parse_objects",
    "run",
]
