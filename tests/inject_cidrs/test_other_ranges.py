"""Ranges outside the known addons: replaced ones that live on, known settings anywhere, and collisions."""

import json
import re

import pytest
import yaml

from krm_sdk import KubeObject, ResourceList, run
from krmkit.steps.engine.pipeline import as_function
from tests.inject_cidrs.harness import (
    DUAL,
    MIXES,
    POD4,
    POD6,
    SVC4,
    V4,
    V6,
    capi,
    checked,
    config_map,
    dump,
    encoded,
    flannel,
    in_file,
    inject,
    obj,
    refusal,
    workload,
)
from tests.inject_cidrs.samples import argo, flux
from tests.inject_cidrs.test_resource_sets import resource_set
from tests.rigs.upstream import upstream, upstream_names

OLD = "10.244.0.0/16"
SKIP = {"annotations": {"krmkit.dev/inject-cidrs": "skip"}}


def policy(*cidrs, **options):
    peers = [{"ipBlock": {"cidr": cidr}} for cidr in cidrs]
    return obj("networking.k8s.io/v1", "NetworkPolicy", "p", spec={"ingress": [{"from": peers}]}, **options)


def thing(**spec):
    return obj("example.com/v1", "Thing", "t", spec=spec)


def follow_advice(objects, spec):
    """The output once every target that the warnings offer has been added."""
    warnings = inject(objects, spec).warnings
    targets = [yaml.safe_load(re.search(r"add the target (.*), or if it is meant", line)[1]) for line in warnings]
    fixed = inject(objects, spec, targets=targets)
    assert warnings and (fixed.errors, fixed.warnings) == ([], [])
    assert inject(fixed.text, spec, targets=targets, mode="check").results == []
    return fixed.text


@pytest.mark.parametrize("mix", [V4, DUAL, V6], ids=lambda mix: mix.name)
@pytest.mark.parametrize(
    "holder",
    [
        policy("192.0.2.0/24", OLD),
        thing(trusted=["192.0.2.0/24", OLD]),
        workload("app", name="app", env={"NO_PROXY": f"localhost,{OLD},.svc"}, args=[f"--trusted={OLD}"]),
        config_map("c", {"app.json": json.dumps({"allow": [OLD], "deny": f"not {OLD}"})}),
        config_map("c", {"app.yaml": f"# {OLD}\nproxies:\n  a.b: {OLD}\n"}),
        obj("v1", "Secret", "s", data={"range": encoded(OLD)}),
    ],
    ids=["policy", "list", "words", "json", "yaml", "secret"],
)
def test_a_replaced_range_that_lives_on_is_warned_of_with_a_target_that_works(holder, mix):
    text = follow_advice([*flannel(), holder], mix.spec)
    assert OLD not in text.replace(f"# {OLD}", "") and encoded(OLD) not in text
    assert ("localhost," in text) == (holder["kind"] == "DaemonSet")


def test_the_warning_has_the_line_inside_an_embedded_file():
    text = (
        f"kind: ConfigMap\nmetadata: {{name: c}}\ndata:\n  nginx.conf: |\n    gzip on;\n    set_real_ip_from {OLD};\n"
    )
    (warning,) = checked([*flannel(), in_file("proxy.yaml", text)], V4.spec)[0].warnings
    assert f"still holds the old pod range {OLD}, which was replaced by {POD4}; correct it" in warning
    assert warning.endswith("(proxy.yaml:6)")


@pytest.mark.parametrize("section", ["data", "stringData"])
def test_a_secret_is_named_and_never_quoted(section):
    for text in (f"hunter2,{OLD}", f"hunter2:\n  podCidr: {OLD}\n", f"xhunter2 {OLD}", f"xxhunter2 {OLD}"):
        secret = obj("v1", "Secret", "s", **{section: {"a": encoded(text) if section == "data" else text}})
        (warning,) = inject([*flannel(), secret], V4.spec).warnings
        assert f"Secret/s {section}.a" in warning and "hunter2" not in warning and OLD not in warning


CILIUM = flux("cilium", {"ipam": {"operator": {"clusterPoolIPv4PodCIDRList": ["10.0.0.0/8"]}}})
CALICO = workload("calico/node", env={"CALICO_IPV4POOL_CIDR": "192.168.0.0/16"})


@pytest.mark.parametrize(
    "objects",
    [
        [
            *flannel(),
            obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", spec={"description": f"podCidr: {OLD}"}),
        ],
        [*flannel(), policy(OLD, meta=SKIP)],
        [*flannel(), policy(f"1{OLD}", f"{OLD}0", "10.244.0.0/24")],
        [*flannel(), capi(pods=[OLD])],
        [*flannel(), config_map("c", {"a": f"# podCidr: {OLD}\nb: c\n"})],
        [*flannel(), workload("x", command=["kube-apiserver", "--service-cluster-ip-range=10.96.0.0/12"])],
        [*flannel(), thing(podCidr=POD4, podCidrv6="fd00::/48", ipv4NativeRoutingCIDR="10.0.0.0/8")],
        [*flannel(), thing(clusterCIDR="", allow=["192.0.2.0/24"], myPodCidr="192.0.2.0/24")],
        [CILIUM, policy("10.0.0.0/8")],
        [CALICO, policy("172.16.0.0/12", "192.168.0.0/16")],
    ],
)
def test_what_is_not_wrong_gets_no_message(objects):
    outcome = inject(objects, V4.spec)
    assert outcome.lines("info") and (outcome.errors, outcome.warnings) == ([], [])


@pytest.mark.parametrize(
    "holder",
    [
        thing(values={"ipv4NativeRoutingCIDR": OLD}),
        thing(values=f"ipam:\n  operator:\n    clusterPoolIPv4PodCIDRList:\n    - {POD4}\n    - {OLD}\n"),
        thing(patch=f"- op: add\n  path: /spec/values/podCidr\n  value: {OLD}\n"),
        thing(ipPools=[{"blockSize": 26, "cidr": OLD}]),
        config_map("c", {"net-conf.json": json.dumps({"Backend": {}, "Network": OLD})}),
        workload("example/fork", name="other", env={"CALICO_IPV4POOL_CIDR": OLD}),
        workload("example/fork", name="other", args=["--service-cluster-ip-range", OLD]),
        workload("weaveworks/weave-kube", name="other", env={"IPALLOC_RANGE": OLD}),
        flux("wrapper", {"cilium": {"ipv4NativeRoutingCIDR": OLD}}),
    ],
)
def test_a_known_setting_with_another_range_is_found_in_any_object(holder):
    objects = [*flannel(Network=POD4), holder]
    assert OLD in refusal(objects, V4.spec, mode="check", rule="stray-range")
    assert OLD not in follow_advice(objects, V4.spec)


def test_a_known_setting_is_found_in_a_resource_sets_payload():
    objects = resource_set(config_map("c", {"a": dump(*flannel(Network=POD4), thing(podCidr=OLD))}))
    assert "ConfigMap/c data.a > Thing/t spec.podCidr:" in refusal(objects, V4.spec, mode="check", rule="stray-range")


@pytest.mark.parametrize("name", upstream_names("corpus/**/*.yaml", "drivers/**/*.yaml", "repos/**/*.yaml"))
def test_upstreams_files_get_no_message_from_these_rules(name):
    text = upstream(name).read_text()
    if re.search(r"[0-9:]/[0-9]|path:", text) and re.search("^kind:", text, re.MULTILINE):
        outcome = inject(text, DUAL.spec)
        assert not {"stray-range", "replaced-range", "address-in-range"} & dict(outcome.found).keys()
        assert not any("seems to" in line for line in outcome.warnings)


def test_an_addons_folder_that_is_not_followed_is_warned_of():
    child = obj("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "net", spec={"path": "./apps/cilium/app"})
    application = argo("")
    application["spec"]["source"] = {"repoURL": "https://git.example.com", "path": "apps/cilium"}
    for pointer in (child, application):
        assert ["seems to hold Cilium" in line for line in inject([*flannel(), pointer], V4.spec).warnings] == [True]
        for folder, count in (("apps/cilium/app", 0), ("elsewhere", 1)):
            release = KubeObject.parse(dump(flux("cilium")), source=f"{folder}/release.yaml")
            items = ResourceList(
                [release, KubeObject(pointer)], KubeObject(obj("krmkit.dev/v1", "InjectCIDRs", "t", spec=V4.spec))
            )
            assert sum(result.severity == "warning" for result in run(as_function, items).results) == count
        assert checked([*flannel(Network=POD4), pointer], V4.spec)[0].results == []


def pools(first, last):
    return [
        obj("metallb.io/v1beta1", "IPAddressPool", "p", spec={"addresses": ["192.0.2.0/24", f"{first} - {last}"]}),
        obj("cilium.io/v2", "CiliumLoadBalancerIPPool", "p", spec={"blocks": [{"start": first, "stop": last}]}),
        obj(
            "cilium.io/v2alpha1",
            "CiliumLoadBalancerIPPool",
            "p",
            spec={"cidrs": [{"cidr": f"{first}/{126 if ':' in first else 30}"}]},
        ),
        config_map("kubevip", {"range-global": f"192.0.2.1-192.0.2.9,{first}-{last}"}),
        workload("ghcr.io/kube-vip/kube-vip:v1", name="vip", env={"address": first}),
        workload("ghcr.io/kube-vip/kube-vip:v1", name="vip", args=["manager", f"--address={first}"]),
    ]


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)
def test_a_load_balancers_addresses_must_stay_clear_of_pods_and_services(mix):
    fitted = inject(flannel(), mix.spec).text + "---\n"
    inside = mix.pick(("10.128.7.8", "10.128.7.40", "service"), ("fd00:10:32::8", "fd00:10:32::f", "pod"))
    for first, last, purpose in inside:
        for pool in pools(first, last):
            assert f"{purpose} range" in refusal(fitted + dump(pool), mix.spec, mode="check", rule="address-in-range")
            assert len(inject(fitted + dump(pool), mix.spec).warnings) == 1
    assert inject(fitted + dump(*pools("198.51.100.8", "198.51.100.9")), mix.spec, mode="check").results == []


def test_the_api_endpoint_must_stay_clear_of_pods_and_services():
    cluster, addon = capi(), flannel(Network=POD4)
    cluster["spec"]["controlPlaneEndpoint"] = {"host": "10.33.4.5"}
    error = refusal([cluster, *addon], mode="check", rule="address-in-range")
    assert all(word in error for word in ("spec.controlPlaneEndpoint.host:", "10.33.4.5", POD4))
    assert inject([cluster, *addon], endpoint="10.128.0.1:443").results == []


def talos(address):
    network = {"podSubnets": [POD4], "serviceSubnets": [SVC4]}
    return {"machine": {"kubelet": {"clusterDNS": [address]}}, "cluster": {"network": network}}


def test_the_dns_service_gets_the_kubelets_address():
    assert inject([talos("10.128.0.53"), flux("coredns")]).changes == {"clusterIP": "10.128.0.53"}
    problem = f"machine.kubelet.clusterDNS[0]: the DNS address 10.96.0.10 is outside the service range {SVC4}"
    assert f"{problem}; write one inside it, such as 10.128.0.10" in refusal([talos("10.96.0.10"), flux("coredns")])
    assert problem in refusal([talos("10.96.0.10"), *flannel(Network=POD4)], mode="check")
    assert inject([talos("10.96.0.10"), flux("coredns")], dnsAddress="10.128.0.10").warnings == []
    outcome = inject([talos("10.128.0.53"), flux("coredns")], dnsAddress="10.128.0.10")
    assert outcome.found == [("kubelet-dns", "machine.kubelet.clusterDNS[0]")] and outcome.warnings


def test_a_k3s_control_plane_stands_in_for_a_definition_and_eks_pods_may_share_the_vpc():
    plane = obj("controlplane.cluster.x-k8s.io/v1beta2", "KThreesControlPlane", "cp", spec={})
    assert inject([plane, *flannel()]).changes == {"Network": "10.42.0.0/16"}
    eks = obj("eksctl.io/v1alpha5", "ClusterConfig", "e")
    assert inject([eks, *flannel()], pods=["192.168.0.0/16"]).changes == {"Network": "192.168.0.0/16"}


NO_PROXY = {"select": {"name": "app"}, "fieldPath": "spec.template.spec.containers.0.env.[name=NO_PROXY].value"}
APP = workload("app", name="app", env={"NO_PROXY": "localhost"}, args=["--pods=x"])


def test_a_template_keeps_its_text_and_other_tools_placeholders():
    template = "localhost,${EXTRA},{{ .x }},.{cluster.serviceDomain},{cluster.pods},{cluster}"
    first = inject([capi(), APP], pods=[POD4, POD6], targets=[NO_PROXY | {"template": template}])
    assert first.changes == {"NO_PROXY": f"localhost,${{EXTRA}},{{{{ .x }}}},.cluster.local,{POD4},{POD6},c1"}
    assert "no fact 'pod'" in refusal([APP], V4.spec, targets=[NO_PROXY | {"template": "{cluster.pod}"}])
    (warning,) = inject([APP], V4.spec, targets=[NO_PROXY | {"template": "{clustr.pods}"}]).warnings
    assert "targets[0].template: {clustr.pods} stays as written" in warning
    assert "either value or template" in refusal([APP], V4.spec, targets=[NO_PROXY])


def test_two_targets_may_not_write_different_values_to_one_field():
    flag = {"select": {"name": "app"}, "flag": "pods"}
    word = {"select": {"name": "app"}, "fieldPath": "spec.template.spec.containers.0.args.0"}
    for first, second in ((NO_PROXY, NO_PROXY), (flag, flag), (flag, word)):
        targets = [first | {"value": "pods"}, second | {"value": "services"}]
        assert "spec.targets[0] and spec.targets[1]" in refusal([APP], V4.spec, targets=targets, rule="bad-target")
    same = [NO_PROXY | {"value": "pods"}, NO_PROXY | {"template": "{cluster.pods.ipv4}"}]
    assert inject([APP], V4.spec, targets=same).changes == {"NO_PROXY": POD4}


def test_an_addon_with_rules_does_not_hide_one_without_in_the_same_pod():
    containers = [
        {"name": "a", "image": "kindest/kindnetd:v1", "env": [{"name": "POD_SUBNET", "value": OLD}]},
        {"name": "b", "image": "weaveworks/weave-kube:2", "env": [{"name": "IPALLOC_RANGE", "value": "10.8.0.0/16"}]},
    ]
    pods = obj("apps/v1", "DaemonSet", "both", spec={"template": {"spec": {"containers": containers}}})
    (warning,) = inject([pods], {"pods": [POD4]}).warnings
    assert "Weave Net's IPALLOC_RANGE, and holds 10.8.0.0/16" in warning


@pytest.mark.parametrize("spelling", ["FD00:10:244::/56", "fd00:0010:0244:0::/56", "fd00:10:244:0:0:0:0:0/56"])
def test_a_replaced_ipv6_range_is_found_in_any_spelling(spelling):
    addon = flannel(EnableIPv6=True, IPv6Network="fd00:10:244::/56")
    for holder in (policy(spelling), obj("v1", "Secret", "s", data={"range": encoded(spelling)})):
        text = follow_advice([*addon, holder], DUAL.spec)
        assert spelling not in text and encoded(spelling) not in text


def test_a_replaced_range_is_found_behind_an_escaped_slash():
    holder = config_map("c", {"app.json": json.dumps({"allow": OLD}).replace("/", "\\/")})
    assert "10.244.0.0" not in follow_advice([*flannel(), holder], V4.spec)


@pytest.mark.parametrize("value", ["via", {}, {"a": "b", "c": "d"}])
def test_a_range_in_a_key_is_reported_once(value):
    (warning,) = inject([*flannel(), thing(routes={OLD: value})], V4.spec).warnings
    assert f'spec.routes["{OLD}"]: this still holds the old pod range {OLD}' in warning and "correct it" in warning
    error = refusal([*flannel(Network=POD4), thing(clusterCIDRs={OLD: value})], V4.spec, mode="check")
    assert f"Antrea's clusterCIDRs, and holds {OLD}" in error


def test_a_range_that_a_merge_key_brings_in_is_found():
    holder = f"apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: t}}\nspec:\n  <<: {{allow: {OLD}}}\n"
    assert inject(dump(*flannel()) + "---\n" + holder, V4.spec).found == [("replaced-range", "spec.allow")]


@pytest.mark.parametrize(
    "definition",
    [
        f"cluster-cidr: {POD4}\nkube-controller-manager-arg: [cluster-cidr=%s]\n",
        f"clusterName: a\ntalosVersion: v1.11.0\nclusterPodNets: [{POD4}]\n"
        "patches: ['cluster: {controllerManager: {extraArgs: {cluster-cidr: %s}}}']\n",
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nmetadata: {name: a}\n"
        f"networking: {{podSubnet: {POD4}}}\n"
        "controllerManager: {extraArgs: [{name: cluster-cidr, value: %s}]}\n",
    ],
    ids=["k3s", "talhelper", "kubeadm"],
)
def test_a_flag_in_the_cluster_file_that_overrules_its_range_is_reported(tmp_path, monkeypatch, definition):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "cluster.yaml"
    file.write_text(definition % OLD + "---\n" + dump(thing(podCidr="192.0.2.0/24")))
    error = refusal(flannel(Network=POD4), clusterFile=str(file), mode="check")
    assert f"holds {OLD}, but the cluster's pod range is {POD4}; correct it" in error and "cluster.yaml:" in error
    assert inject(flannel(Network=POD4), clusterFile=str(file), pods=[POD4]).results == []
    file.write_text(definition % POD4)
    assert inject(flannel(Network=POD4), clusterFile=str(file), mode="check").results == []


def beside_coredns():
    application = argo("coredns")
    wrapper = {"chart": "wrapper", "helm": {"valuesObject": {"cilium": {"ipv4NativeRoutingCIDR": OLD}}}}
    application["spec"]["sources"] = [application["spec"].pop("source"), wrapper]
    return application


def post_rendered():
    release = flux("cilium")
    patch = f"- op: replace\n  path: /data/cluster-pool-ipv4-cidr\n  value: {OLD}\n"
    release["spec"]["postRenderers"] = [{"kustomize": {"patches": [{"patch": patch}]}}]
    return release


@pytest.mark.parametrize(
    "holder",
    [
        beside_coredns(),
        post_rendered(),
        flux("cilium", {"operator": {"extraArgs": [f"--cluster-pool-ipv4-cidr={OLD}"]}}),
        flux("hcloud-cloud-controller-manager", {"args": {"cluster-cidr": OLD}}),
        workload("quay.io/cilium/operator-generic:v1", args=[f"--cluster-pool-ipv4-cidr={OLD}"]),
    ],
    ids=["second source", "post-renderer", "chart's flags", "chart's map of flags", "flag"],
)
def test_a_known_addon_hides_no_setting_that_its_module_does_not_read(holder):
    spec = {"pods": [POD4], "services": [SVC4]}
    injected = inject([holder], spec).text
    assert OLD in refusal(injected, spec, mode="check", rule="stray-range")
    assert OLD not in follow_advice(injected, spec)


def test_a_hash_in_a_string_starts_no_comment():
    holder = config_map("c", {"a.json": json.dumps({"post": "to #ops", "allow": OLD}) + "\n"})
    assert OLD not in follow_advice([*flannel(), holder], V4.spec)


def test_a_target_may_not_overwrite_the_file_in_which_another_writes():
    inner = {"select": {"name": "c"}, "fieldPath": "data.[a.json].x", "value": "pods"}
    whole = {"select": {"name": "c"}, "fieldPath": "data.[a.json]", "template": '{"x": "{cluster.services}"}'}
    for targets in ([inner, whole], [whole, inner]):
        error = refusal([config_map("c", {"a.json": '{"x": "y"}'})], V4.spec, targets=targets)
        assert "spec.targets[0] and spec.targets[1] write different" in error


def test_a_definition_can_opt_out_of_the_search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cluster = capi(meta=SKIP)
    cluster["spec"]["flags"] = {"cluster-cidr": "10.0.0.0/8"}
    (file := tmp_path / "cluster.yaml").write_text(dump(cluster))
    assert inject(flannel(Network=POD4), clusterFile=str(file), mode="check").results == []
    assert inject([cluster, *flannel(Network=POD4)], mode="check").results == []


def test_beside_a_releases_values_only_another_addons_setting_is_reported():
    release = flux("flannel")
    release["spec"]["valuesFrom"] = [{"kind": "ConfigMap", "name": "v", "valuesKey": "prod.yaml"}]
    values = {"prod.yaml": f"podCidr: {POD4}\n", "staging.yaml": f"podCidr: {OLD}\n"}
    assert inject([release, config_map("v", values)], pods=[POD4], mode="check").results == []
    shared = config_map("v", values | {"proxy.yaml": f"clusterCIDR: {OLD}\n"})
    assert "kube-proxy's clusterCIDR" in refusal([release, shared], pods=[POD4], mode="check")
