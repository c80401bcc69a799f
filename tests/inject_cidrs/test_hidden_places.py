"""Ranges and addresses that stand one step away from where they are usually found."""

import pytest

from tests.inject_cidrs.harness import DUAL, POD4, V4, config_map, dump, inject, obj, refusal


def release(chart, values):
    return obj(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, spec={"chart": {"spec": {"chart": chart}}, "values": values}
    )


FLANNEL = release("flannel", {"podCidr": POD4})


def pool_holders(address):
    pool = obj("metallb.io/v1beta1", "IPAddressPool", "p", spec={"addresses": [f"{address}/32"]})
    resources = {"resources": [{"kind": "ConfigMap", "name": "pools"}]}
    return [
        [release("kube-vip", {"config": {"address": address}})],
        [release("kube-vip-cloud-provider", {"cm": {"data": {"cidr-global": f"192.0.2.8/29,{address}/32"}}})],
        [release("metallb", {"configInline": {"address-pools": [{"addresses": [f"{address}-{address}"]}]}})],
        [
            obj("addons.cluster.x-k8s.io/v1beta1", "ClusterResourceSet", "s", spec=resources),
            config_map("pools", {"pools.yaml": dump(pool)}),
        ],
    ]


@pytest.mark.parametrize(
    ("inside", "outside"), list(zip(pool_holders("10.32.0.9"), pool_holders("192.0.2.1"), strict=True))
)
def test_a_pool_in_a_charts_values_or_a_resource_set_fails_a_check(inside, outside):
    assert POD4 in refusal([FLANNEL, *inside], V4.spec, mode="check", rule="address-in-range")
    assert list(inject([FLANNEL, *outside], V4.spec, mode="check").results) == []


def test_every_group_of_kubelets_must_ask_a_service_address():
    groups = [{"name": "a", "clusterDNS": "10.100.0.10"}, {"name": "b", "clusterDNS": "172.20.0.10"}]
    cluster = obj("eksctl.io/v1alpha5", "ClusterConfig", "e", nodeGroups=groups)
    error = refusal([cluster, FLANNEL], pods=[POD4], mode="check", rule="kubelet-dns")
    assert "nodeGroups[1].clusterDNS" in error and "172.20.0.10" in error


def test_a_small_replaced_range_is_found_elsewhere():
    old = "10.244.0.128/25"
    outcome = inject([release("flannel", {"podCidr": old}), config_map("c", {"a": old})], V4.spec)
    assert outcome.found == [("replaced-range", "data.a")] and old in outcome.warnings[0]


@pytest.mark.parametrize("chart", ["rke2-canal", "rke2-flannel"])
def test_rke2s_flannel_charts_get_only_what_they_state(chart):
    def outcome(values):
        return inject([obj("helm.cattle.io/v1", "HelmChartConfig", chart, spec={"valuesContent": values})], DUAL.spec)

    assert list(outcome("flannel: {iface: eth1}\n").results) == []
    assert outcome("podCidr: 10.42.0.0/16\n").changes == {"podCidr": POD4}


def test_ciliums_multi_pool_ranges_are_named_until_a_target_sees_to_them():
    pools = {"autoCreateCiliumPodIPPools": {"default": {"ipv4": {"cidrs": ["10.10.0.0/16"]}}}}
    cilium = [release("cilium", {"ipam": {"mode": "multi-pool", "operator": pools}})]
    (warning,) = inject(cilium, V4.spec).lines("warning")
    assert "multi-pool mode are not checked" in warning
    path = "spec.values.ipam.operator.autoCreateCiliumPodIPPools.default.ipv4.cidrs"
    fixed = inject(cilium, V4.spec, targets=[{"select": {"name": "cilium"}, "fieldPath": path, "value": "pods"}])
    assert (fixed.changes, fixed.lines("warning")) == ({"cidrs": [POD4]}, [])


def test_a_known_setting_is_found_with_a_range_of_any_size():
    outcome = inject([FLANNEL, config_map("c", {"podCidr": "10.244.0.128/25"})], V4.spec, mode="check")
    assert outcome.found == [("stray-range", "data.podCidr")]
