"""The rules, with a folder for each topic and a file for each rule. These names are all that a rule needs."""

from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding, attempt
from krmkit.model.gap import Gap

from .registry import Found, rule

__all__ = ["Cluster", "Finding", "Found", "Gap", "attempt", "rule"]
