"""What is refused, with which fix, and that a refusal changes nothing."""

import pytest

from krm_sdk import KubeObject, ResourceList, parse_objects, run
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.engine.registry import function_named
from tests.inject_cidrs.harness import POD4, POD6, SVC4, SVC6, V4, capi, dump, flannel, inject, obj, refusal, workload
from tests.inject_cidrs.samples import corpus, flux
from tests.rigs.upstream import upstream

SKIP = {"annotations": {"krmkit.dev/inject-cidrs": "skip"}}
LOCAL = {"annotations": {"config.kubernetes.io/local-config": "true"}}
CALICO = workload("calico/node:v3")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"pods": ["192.168.5.0/16"]}, "spec.pods[0]: 192.168.5.0/16 has host bits set; use 192.168.0.0/16"),
        (
            {"pods": ["10.0.0.0/8"], "services": ["10.96.0.0/12"]},
            "service range 10.96.0.0/12 overlaps the pod range 10.0.0.0/8",
        ),
        ({"pods": [POD4], "nodes": ["10.33.0.0/24"]}, f"node range 10.33.0.0/24 overlaps the pod range {POD4}"),
        ({"services": [SVC4], "nodes": ["10.128.0.0/9"]}, f"service range {SVC4} overlaps the node range 10.128.0.0/9"),
        ({"pods": [POD6, "fd00:10:32:1::/64"]}, f"pod range fd00:10:32:1::/64 overlaps the pod range {POD6}"),
        ({"pods": [POD4], "services": [SVC6]}, "give pods and services the same families"),
        ({"pods": [POD4], "services": [SVC4, SVC6]}, "spec.services[1]: the service range"),
        ({"pods": [POD4, "10.64.0.0/16"]}, "Flannel takes one IPv4 pod range"),
        ({"pods": ["10.32.0.0/29"]}, "too small for Flannel's subnets; use a /28 or larger"),
        ({"services": [SVC4]}, "Flannel needs the cluster's pod range; set spec.pods"),
        ({}, "no cluster definition was found"),
        ({"pods": [POD4], "cluster": "c9"}, "no cluster definition is named c9"),
        ({"pods": [POD4], "serviceDomain": "a b\n}"}, "is not a DNS domain"),
        ({"pods": [POD4], "endpoint": "https://user:pw@host"}, "spec.endpoint: this is not an API endpoint"),
        ({"pod": [POD4]}, "pod"),
    ],
)
def test_bad_settings_are_refused_with_the_fix(spec, message):
    assert message in refusal(flannel(), spec)


@pytest.mark.parametrize(
    ("objects", "spec", "message"),
    [
        ([CALICO], {"pods": ["10.32.0.0/27"]}, "too small for Calico's block size of /26; use a /26 or larger"),
        ([workload("calico/node", env={"CALICO_IPV4POOL_BLOCK_SIZE": "19"})], {}, "set it between 20 and 32"),
        ([workload("calico/node", env={"NO_DEFAULT_POOLS": "true", "CALICO_IPV4POOL_CIDR": POD4})], {}, "remove one"),
        (
            [workload("calico/node", env={"CALICO_IPV4POOL_CIDR": {"secretKeyRef": {"name": "s"}}})],
            {},
            "not in the list",
        ),
        (flannel(Backend={"Type": "ipip"}), {"pods": [POD4, POD6]}, "use one of vxlan, wireguard, host-gw"),
        (flannel(SubnetLen=24), {"pods": ["10.32.0.0/25"]}, "SubnetLen"),
        (flannel()[1:], {}, "ConfigMap with net-conf.json is not in the list"),
        ([flux("cilium")], {"pods": ["10.32.0.0/25"]}, "too small for Cilium's node blocks of /24"),
        (
            [flux("cilium", {"ipam": {"operator": {"clusterPoolIPv6MaskSize": 96}}})],
            {"pods": [POD4, POD6]},
            "72 or less",
        ),
        ([flux("cilium", {"routingMode": "native"})], {"pods": [POD4, "10.64.0.0/16"]}, "one that holds them all"),
        ([flux("cilium", {"k8sServiceHost": "${HOST}"})], {"endpoint": None}, "needs the cluster's API endpoint"),
        ([flux("antrea", {"nodeIPAM": {"enable": True}})], {"pods": [POD4, "fd00::/40"]}, "use a /48 or smaller"),
        ([flux("kube-ovn")], {"pods": ["100.64.0.0/12"]}, "set ipv4.JOIN_CIDR to a range that is free"),
        ([flux("coredns")], {"services": ["10.128.0.0/29"]}, "too small to hold the DNS address"),
        ([flux("coredns")], {"dnsAddress": "10.96.0.10"}, f"outside the service range {SVC4}"),
        ([workload("ip-masq-agent")], {"pods": ["100.64.0.0/12"]}, "would masquerade traffic to 100.64.0.0/12"),
        ([workload("kube-router", command=["sh", "-c", "kube-router"])], {}, "to a shell script; add it yourself"),
        ([workload("kube-proxy", args=["--config=/c"])], {}, "kube-proxy's configuration is not in the list"),
        (flannel(meta={"annotations": {"krmkit.dev/inject-cidrs": "no"}}), {}, "the only value is skip"),
        (flannel(config_meta=LOCAL), {}, "a local-config object never reaches the cluster"),
        ([CALICO | {"sops": {"mac": "x"}}], {}, "still encrypted; run decrypt-sops first"),
    ],
)
def test_what_an_addon_cannot_take_is_refused_with_the_fix(objects, spec, message):
    assert message in refusal(objects, V4.spec | spec)


@pytest.mark.parametrize(
    ("cluster", "addon", "message"),
    [
        ("kyma-runtime", "cni/kube-ovn", "overlaps the pod range 100.64.0.0/12; set --node-switch-cidr"),
        ("gardener-shoot-local", "cni/flannel", "Shoot/garden-local/local: Flannel needs the cluster's pod range"),
        ("capi-v1beta1", "cni/generic-kuberouter-all-features", "kube-router needs the cluster's API endpoint"),
    ],
)
def test_real_clusters_that_do_not_suit_an_addon_are_refused(cluster, addon, message):
    assert message in refusal(corpus(f"clusters/{cluster}")() + "\n---\n" + corpus(addon)())


def test_each_variable_of_cluster_apis_own_template_is_reported():
    template = upstream("corpus/clusters/capi-v1beta2-topology-unsubstituted.yaml").read_text()
    assert ["was not substituted" in line for line in inject(template).errors] == [True, True]


def test_one_run_reports_every_bad_range_and_every_addons_fault():
    assert len(inject([capi(pods=["10.0.0.1/8", "x"], services=["y"])]).errors) == 3
    assert len(inject([CALICO, *flannel(), flux("cilium")], pods=["10.0.0.0/29"]).errors) == 3


def test_an_overridden_range_need_not_be_valid_in_the_definition():
    assert inject([capi(pods=["${PODS}"]), *flannel()], pods=["10.64.0.0/16"]).changes == {"Network": "10.64.0.0/16"}


def test_several_clusters_need_a_choice():
    objects = [capi("c1"), capi("c2", pods=["10.64.0.0/16"]), *flannel()]
    assert "Cluster/c1, Cluster/c2; set spec.cluster" in refusal(objects)
    assert inject(objects, cluster="c2").changes == {"Network": "10.64.0.0/16"}


def test_a_file_that_the_step_names_takes_the_place_of_the_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kind.yaml").write_text(
        "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnetworking: {podSubnet: 10.8.0.0/16}\n"
    )
    (tmp_path / "other.yaml").write_text(dump(CALICO))
    assert inject([capi(), *flannel()], clusterFile=str(tmp_path / "kind.yaml")).changes == {"Network": "10.8.0.0/16"}
    assert "holds no cluster definition" in refusal(flannel(), clusterFile=str(tmp_path / "other.yaml"))
    assert "cannot read" in refusal(flannel(), clusterFile=str(tmp_path / "none.yaml"))


@pytest.mark.parametrize(
    ("objects", "spec", "message"),
    [
        ([workload("example/calico-node-exporter"), workload("flannel-io/flannel-cni-plugin")], {}, "found no addon"),
        (flannel(), {"pods": [POD4, POD6]}, "services are only IPv4"),
        (flannel(), {"pods": [POD4, POD6], "services": [SVC6, SVC4]}, "list both in the same order"),
        ([workload("calico/node", meta=LOCAL)], {}, "only if a later step emits it"),
        ([workload("calico/node", env={"NO_DEFAULT_POOLS": "true"})], {}, "no pool is set"),
        ([flux("cilium", {"k8sServiceHost": "api.old"})], {"endpoint": None}, "states no API endpoint"),
    ],
)
def test_doubtful_input_is_a_warning(objects, spec, message):
    outcome = inject(objects, V4.spec | spec)
    assert outcome.errors == []
    assert [message in line for line in outcome.warnings] == [True]


@pytest.mark.parametrize("objects", [flannel(meta=SKIP), flannel(config_meta=SKIP), flannel(SKIP, {"labels": {}})])
def test_the_annotation_opts_an_object_out_of_edits_and_checks(objects):
    outcome = inject(objects, pods=["10.32.0.0/30"])
    assert (outcome.text, outcome.results) == (outcome.before, [])


def test_a_change_is_reported_with_its_object_field_and_both_values():
    (result,) = inject(flannel(), V4.spec).results
    assert result.to_dict() == {
        "message": f"10.244.0.0/16 -> {POD4}",
        "severity": "info",
        "resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": "net"},
        "field": {"path": 'data["net-conf.json"].Network', "currentValue": "10.244.0.0/16", "proposedValue": POD4},
    }
    assert POD4 in refusal(flannel(), V4.spec, mode="check", rule="addon-mismatch").partition("10.244.0.0/16")[2]


def test_a_config_map_works_as_the_config():
    config = KubeObject(obj("v1", "ConfigMap", "c", data={"pods": f"{POD4},{POD6}"}))
    output = run(
        lambda each: as_function(each, function_named("inject-cidrs")),
        ResourceList(parse_objects(dump(*flannel())), config),
    )
    assert output.items[0].embedded("data", "net-conf.json").get("IPv6Network") == POD6
