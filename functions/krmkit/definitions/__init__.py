"""Reads any cluster definition into one typed description.

`ownership`, `label_index` and `audiences` are imported by their own names, since only fleets need them.
"""

from .addresses import Address, Endpoint, read_address, read_domain, read_endpoint, require_final
from .cluster_api import CONTROL_PLANES, is_cluster_api
from .definitions import Definition, choose_definition, find_definitions, is_definition
from .description import DEFAULT_DOMAIN, Description, StatedAddress, describe, describe_control_plane, dns_address_in
from .facts import Fact, HasFacts, fact_values, fill_template, is_template, misspelt_placeholders
from .kinds import looks_like_definition, management_groups
from .ranges import Network, Range, Ranges, parse_ranges
from .reading import Reading

__all__ = [
    "CONTROL_PLANES",
    "DEFAULT_DOMAIN",
    "Address",
    "Definition",
    "Description",
    "Endpoint",
    "Fact",
    "HasFacts",
    "Network",
    "Range",
    "Ranges",
    "Reading",
    "StatedAddress",
    "choose_definition",
    "describe",
    "describe_control_plane",
    "dns_address_in",
    "fact_values",
    "fill_template",
    "find_definitions",
    "is_cluster_api",
    "is_definition",
    "is_template",
    "looks_like_definition",
    "management_groups",
    "misspelt_placeholders",
    "parse_ranges",
    "read_address",
    "read_domain",
    "read_endpoint",
    "require_final",
]
