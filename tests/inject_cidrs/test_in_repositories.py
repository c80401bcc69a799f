"""For a caller that only checks: what is wrong is an error, and what cannot be known is a gap in the coverage."""

import pytest

from tests.inject_cidrs.harness import DNS4, POD4, V4, capi, checked, flannel, in_file, obj, workload
from tests.inject_cidrs.samples import argo, flux
from tests.inject_cidrs.test_value_sources import OLD, secret, taking

CIPHERTEXT = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"
NATIVE = {"ipam": {"mode": "kubernetes"}, "routingMode": "native"}
ENCRYPTED = secret(stringData={"values.yaml": CIPHERTEXT})


def test_each_correction_is_an_error_and_is_made_in_the_items():
    outcome, coverage = checked([capi(), *flannel(), flux("coredns")], {"mode": "inject"})
    assert [result.proposed_value for result in outcome.results if result.severity == "error"] == [POD4, DNS4]
    assert OLD not in outcome.text and DNS4 in outcome.text
    assert (coverage.addons, coverage.gaps) == ({"Flannel", "CoreDNS"}, {})


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        (flannel(), "no cluster definition was found"),
        ([capi()], "found no addon"),
        ([capi(pods=["${PODS}"]), *flannel()], "not substituted"),
        ([capi(pods=[CIPHERTEXT]), *flannel()], "still encrypted"),
        ([capi(pods=[]), *flannel()], "needs the cluster's pod range"),
        ([capi(), *flannel(Network="${PODS}")], "holds a variable"),
        ([capi(), flannel()[1]], "is not in the list"),
        ([capi(), flux("cilium", NATIVE | {"ipv4NativeRoutingCIDR": "${PODS}"})], "holds a variable"),
        ([capi(), flux("cilium", {"ipam": {"operator": {"clusterPoolIPv4PodCIDRList": ["${A}"]}}})], "a variable"),
        ([capi(), flux("cilium", {"ipam": {"mode": "${MODE}"}, "k8sServiceHost": "${VIP}"})], "a variable"),
        ([capi(), flux("cilium", {"ipam": {"mode": "kubernetes"}, "k8sServiceHost": "a.test"})], "no API endpoint"),
        ([capi(), flux("coredns", {"service": {"clusterIP": CIPHERTEXT}})], "it is encrypted"),
        ([capi(), taking("cilium", {"kind": "Secret"}), ENCRYPTED], "still encrypted"),
        ([capi(), taking("tigera-operator")], "ConfigMap/v is not in the list"),
        ([capi(), taking("flannel", {"targetPath": "podCidr"})], "ConfigMap/v is not in the list"),
        ([capi(), argo("coredns", valueFiles=["$other/values.yaml"])], "not in the list"),
        ([capi(), flux("kube-router")], "are not known"),
        ([capi(), workload("calico/node", env={"CALICO_IPV4POOL_CIDR": "${PODS}"})], "a variable"),
        ([capi(), workload("kindnetd", env={"POD_SUBNET": {"secretKeyRef": {"name": "s"}}})], "not in the list"),
        ([capi(), workload("x/cloud-controller-manager", args=["--cluster-cidr=${PODS}"])], "a variable"),
        ([capi(), obj("crd.projectcalico.org/v1", "IPPool", "p", spec={"cidr": "${PODS}"})], "a variable"),
    ],
)
def test_what_cannot_be_known_is_a_gap_and_is_left_as_it_is(objects, why):
    outcome, coverage = checked(objects)
    assert (outcome.results, outcome.text) == ([], outcome.before)
    assert any(why in reason for reason in coverage.gaps.values()), coverage.gaps


def test_a_gap_does_not_hide_a_fault_beside_it():
    values = NATIVE | {"ipv4NativeRoutingCIDR": OLD, "k8sServiceHost": "${VIP}"}
    release = taking("cilium", {"kind": "Secret"}, values=values) | {"sops": {"mac": CIPHERTEXT}}
    outcome, coverage = checked([release, ENCRYPTED], V4.spec)
    assert [result.location.field for result in outcome.results] == ["spec.values.ipv4NativeRoutingCIDR"]
    assert len(coverage.gaps) == 2


def test_a_variable_that_does_not_matter_is_no_gap():
    definition = in_file("talconfig.yaml", f"clusterName: a\nkubernetesVersion: ${{V}}\nclusterPodNets: [{POD4}]\n")
    outcome, coverage = checked([definition, flux("flannel", {"podCidr": POD4, "host": "a.${DOMAIN}"})])
    assert (outcome.results, coverage.gaps) == ([], {})


def test_without_a_definition_no_addon_counts_as_covered():
    outcome, coverage = checked([*flannel(), flux("cilium")])
    assert (outcome.results, coverage.addons) == ([], set())
    assert list(coverage.gaps) == ["the cluster's networks"]
