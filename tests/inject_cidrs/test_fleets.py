"""Ranges across the clusters of a fleet, and the releases that a later step generates."""

import random
import re
from ipaddress import ip_network
from itertools import combinations

import pytest
import yaml

from krm_sdk import KubeObject, ResourceList, parse_objects
from krmkit.networks.free_ranges import FreeRanges
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.run import Run
from tests.inject_cidrs.harness import POD4, SVC4, capi, dump, flannel, inject, obj, refusal
from tests.rigs.tools import run


def render_fleet(folder, objects, *arguments, **spec):
    (folder / "in.yaml").write_text(dump(*objects, *flannel()))
    (folder / "step.yaml").write_text(dump(obj("krmkit.dev/v1", "InjectCIDRs", "t", spec=spec)))
    command = "krmkit", "render", "in.yaml", "-c", "step.yaml", "--each-cluster", "-o", "out", *arguments
    return run(*command, cwd=folder, check=False)


def test_an_overlap_names_both_clusters_and_the_offered_ranges_end_it(tmp_path):
    ranges = {"a": "10.32.0.0/16", "b": "10.32.0.0/16", "c": "10.32.0.0/16", "d": "10.33.0.0/16"}
    spec = {"distinct": ["pods"], "reserved": ["10.34.0.0/16"]}
    clusters = [capi(name, [pods]) for name, pods in ranges.items()]
    whole = render_fleet(tmp_path, clusters, **spec)
    assert "the pod range 10.32.0.0/16 of b overlaps the pod range 10.32.0.0/16 of a" in whole.stderr
    offers = dict(re.findall(r"give (\w+) (\S+), which is the next free one", whole.stderr))
    assert (whole.returncode, offers) == (1, {"b": "10.35.0.0/16", "c": "10.36.0.0/16"})
    shards = "".join(render_fleet(tmp_path, clusters, "--shard", f"{n}/2", **spec).stderr for n in (1, 2))
    assert dict(re.findall(r"give (\w+) (\S+), which", shards)) == offers
    assert (
        render_fleet(tmp_path, [capi(name, [pods]) for name, pods in (ranges | offers).items()], **spec).returncode == 0
    )


def test_a_fleet_is_compared_by_the_ranges_that_its_control_planes_use(tmp_path):
    objects = []
    for name, pods in (("a", "10.1.0.0/16"), ("b", "10.2.0.0/16")):
        objects += [capi(name, [pods], []), obj("controlplane.cluster.x-k8s.io/v1beta2", "KThreesControlPlane", name)]
        objects[-2]["spec"]["controlPlaneRef"] = {"kind": "KThreesControlPlane", "name": name}
    assert "10.42.0.0/16 of b overlaps" in render_fleet(tmp_path, objects, distinct=["pods"]).stderr


def test_a_range_in_the_step_cannot_be_compared_across_a_fleet(tmp_path):
    done = render_fleet(tmp_path, [capi("a"), capi("b", ["10.64.0.0/16"])], distinct=["pods"], pods=[POD4])
    assert "state them in each definition" in done.stderr


def test_one_clusters_pods_may_not_overlap_anothers_services():
    objects = [capi("a"), capi("b", ["10.128.0.0/17"], ["10.200.0.0/16"]), capi("c", [], []), *flannel()]
    error = refusal(objects, cluster="a", distinct=["pods", "services"])
    assert f"service range {SVC4} of a overlaps the pod range 10.128.0.0/17 of b; give b 10.129.0.0/17" in error
    outcome = inject(objects, cluster="a", distinct=["pods"])
    assert (outcome.errors, ["not compared for c," in line for line in outcome.warnings]) == ([], [True])


@pytest.mark.parametrize(
    ("pods", "reserved", "offer"),
    [
        (POD4, ["10.33.0.0/24", "10.37.0.0/16"], "10.40.0.0/14"),
        ("192.168.0.0/16", ["192.168.1.0/24", "10.0.0.0/16"], "10.1.0.0/16"),
        ("fd00::/56", ["fd00::/64"], "fd00:0:0:100::/56"),
    ],
)
def test_an_overlap_with_a_reserved_range_offers_a_free_private_one(pods, reserved, offer):
    assert f"overlaps the reserved range {reserved[0]}; use {offer}," in refusal(
        flannel(), pods=[pods], reserved=reserved
    )
    assert inject(flannel(), pods=[offer], reserved=reserved).errors == []


def test_offers_overlap_nothing_that_is_taken_or_was_offered():
    rng = random.Random(5)
    for _ in range(50):
        taken = [ip_network((10 << 24 | rng.getrandbits(20), rng.randint(13, 20)), strict=False) for _ in range(12)]
        free = FreeRanges(taken)
        offers = [free.take_after(network) for network in taken]
        assert [offer.prefixlen for offer in offers] == [network.prefixlen for network in taken]
        assert not any(offer.overlaps(network) for offer in offers for network in taken)
        assert not any(one.overlaps(other) for one, other in combinations(offers, 2))


def with_plan(backend, *steps, chart="flannel", objects=(), more=()):
    """`steps` are the specs of InjectCIDRs steps, with None where the plan stands."""
    settings = {"repository": "https://charts.example.com", "name": chart, "version": "1.0.0", "namespace": "net"}
    source = {"flux": {"source": {"name": "f"}}, "argo": {"source": {"url": "https://git.example.com/f"}}}
    plan = {"backend": backend, "addons": [{"name": "cni", "chart": settings}]} | source.get(backend, {})
    plan["addons"] += [{"name": name, "chart": settings | {"name": name, "values": values}} for name, values in more]
    listed = [
        {"kind": "PlanAddons", "spec": plan} if spec is None else {"kind": "InjectCIDRs", "spec": spec}
        for spec in steps
    ]
    resources = ResourceList(objects or parse_objects(dump(capi(meta={"namespace": "default"}))))
    config = KubeObject(obj("krmkit.dev/v1", "Pipeline", "p", spec={"steps": listed}))
    run_steps(resources, read_steps([(config, "")]), Run(Caller(honours_paths=True, writes_in_place=True)))
    return resources


def texts(resources):
    assert not resources.failed, resources.results
    return [item.to_yaml() for item in resources.items]


@pytest.mark.parametrize("backend", ["flux", "argo", "caaph"])
def test_a_step_that_is_listed_once_reaches_a_plans_charts_as_a_second_listing_does(backend):
    once = with_plan(backend, {}, None)
    first = texts(once)
    assert sum(f"podCidr: {POD4}" in text for text in first) == 1
    assert [result.proposed_value for result in once.results if result.location.kind != "Pipeline"] == [POD4]
    assert first == texts(with_plan(backend, {}, None, {})) == texts(with_plan(backend, {}, None, objects=once.items))


@pytest.mark.parametrize("backend", ["flux", "argo", "caaph"])
def test_a_plans_charts_are_searched_for_wrong_ranges_and_pools(backend):
    policy = obj("networking.k8s.io/v1", "NetworkPolicy", "np", spec={"cidr": "10.42.0.0/16"})
    more = {
        "cilium": {"ipv4NativeRoutingCIDR": "10.42.0.0/16"},
        "proxy": {"trusted": "10.42.0.0/16"},
        "own-cni": {"podCidr": "10.9.0.0/16"},
        "kube-vip": {"config": {"address": "10.32.0.9"}},
    }

    def findings(spec):
        objects = parse_objects(dump(capi(meta={"namespace": "default"}), policy))
        results = with_plan(backend, spec, None, objects=objects, more=more.items()).results
        return [result.message for result in results if "range" in result.message and result.severity == "warning"]

    pool, proxy, in_policy, own = findings({})
    assert "address 10.32.0.9 lies inside the pod range" in pool
    assert "looks like Flannel's podCidr, and holds 10.9.0.0/16" in proxy + own
    assert "still holds the old pod range 10.42.0.0/16" in proxy + own
    targets = [yaml.safe_load(re.search(r"add the target (.*), or if", text)[1]) for text in (proxy, own, in_policy)]
    assert findings({"targets": targets}) == [pool]


def test_a_second_listing_decides_alone_what_the_charts_get():
    later = with_plan("flux", {"mode": "check"}, None, {"pods": ["10.64.0.0/16"]})
    assert sum("podCidr: 10.64.0.0/16" in text for text in texts(later)) == 1


def test_a_target_reaches_a_planned_release_and_must_match_something_in_the_end():
    assert "are not known" in str(with_plan("flux", {}, None, chart="kube-router").results)
    target = {"select": {"kind": "HelmRelease"}, "fieldPath": "spec.values.pods", "value": "pods", "create": True}
    assert (
        sum(
            f"pods: {POD4}" in text
            for text in texts(with_plan("flux", {"targets": [target]}, None, chart="kube-router"))
        )
        == 1
    )
    assert "no object matches kind=HelmRelease" in str(with_plan("caaph", {"targets": [target]}, None).results)
    assert "found no addon" in str(with_plan("flux", {}, None, chart="other").results)
