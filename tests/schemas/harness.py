"""Runs the schema rules on a flat list."""

import json
from pathlib import Path

from krm_sdk import parse_objects
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from krmkit.rules.runner import run_rules

HERE = Path(__file__).parent
WIDGET_CRD = HERE / "widget_crd.yaml"


def judge(objects, crds=()):
    """Return the findings for some objects, given as dicts or as YAML, on a cluster that has these parsed CRDs."""
    text = objects if isinstance(objects, str) else "\n---\n".join(map(json.dumps, objects))
    resources = [Resource(item, "list.yaml") for item in parse_objects(text, source="list.yaml")]
    outcome = run_rules(Cluster(resources=resources, companions=[Resource(crd, "") for crd in crds]), ["schema"])
    assert "internal error" not in str([finding.problem for finding in outcome.findings]), text
    return outcome.findings
