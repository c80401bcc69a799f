"""Input of the wrong shape gets an error or is handled, and whatever comes out is final."""

import copy
import random

from tests.inject_cidrs.harness import MIXES, capi, config_map, inject
from tests.inject_cidrs.samples import CHARTS, MANIFESTS, argo, chart_proxy, flux
from tests.inject_cidrs.test_resource_sets import resource_set
from tests.rigs.apiserver import load_objects

ODD = [None, "", "x", 5, True, [], ["x"], [5], [None], [{}], [[]], {}, {"a": "b"}]
SMALL = (
    "flannel",
    "tigera",
    "kube-router-generic",
    "kindnet",
    "kube-proxy",
    "coredns",
    "node-local-dns",
    "ip-masq-agent",
)


def places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from places(each)


def test_no_field_of_any_shape_causes_an_internal_error_or_a_second_change():
    rng = random.Random(3)
    lists = [load_objects(case.source()) for case in MANIFESTS if case.name in SMALL]
    lists = [[each for each in objects if "rbac" not in each["apiVersion"]] for objects in lists]
    lists += [[flux(each.chart, each.values)] for each in CHARTS]
    lists += [
        [argo("cilium", parameters=[{"name": "ipam.mode", "value": "x"}])],
        resource_set(config_map("c", {"a": "b"})),
    ]
    lists += [
        [capi(), capi("c2"), chart_proxy("flannel", {"a": 1}, {"matchExpressions": [{"key": "a", "values": []}]})]
    ]
    refused = 0
    rounds = 300
    for _ in range(rounds):
        objects = copy.deepcopy(rng.choice(lists))
        holder, key = rng.choice([place for each in objects for place in places(each)])
        holder[key] = copy.deepcopy(rng.choice(ODD))
        spec = rng.choice(MIXES).spec | ({"cluster": "c1"} if objects[0].get("kind") == "Cluster" else {})
        first = inject(objects, spec)
        refused += bool(first.errors)
        if not first.errors:
            second = inject(first.text, spec)
            assert (second.text, second.errors) == (first.text, [])
    assert 0 < refused < rounds
