"""Upstream's rules, on forms of the addons that the corpus does not hold."""

import pytest

from tests.inject_cidrs.harness import (
    DNS4,
    DNS6,
    DUAL,
    POD4,
    POD6,
    SVC4,
    SVC6,
    V4,
    V6,
    config_map,
    dump,
    flannel,
    inject,
    obj,
    refusal,
    workload,
)
from tests.inject_cidrs.samples import ENDPOINT, KUBE_PROXY, Text, corpus, every_origin, flux, stand_in


@pytest.mark.parametrize(
    "image",
    [
        "localhost:5000/calico/node",
        "calico/node@sha256:ab",
        "r.example/calico-node:v3",
        "rancher/mirrored-calico-node:v3",
        "calico/node-arm64:v3",
    ],
)
def test_calico_is_recognised_under_any_mirror(image):
    assert inject([workload(image)], V4.spec).changes == {"CALICO_IPV4POOL_CIDR": POD4}


def test_a_node_agent_in_a_deployment_is_recognised():
    assert inject([workload("kindnetd") | {"kind": "Deployment"}], V4.spec).changes == {"POD_SUBNET": POD4}


@pytest.mark.parametrize(
    ("pool", "env", "nat"),
    [
        (POD6, {}, "true"),
        (POD6, {"CALICO_IPV4POOL_NAT_OUTGOING": "false"}, "false"),
        (POD6, {"CALICO_IPV6POOL_NAT_OUTGOING": "false"}, None),
        (POD6, {"CALICO_IPV6POOL_CIDR": POD6}, None),
        ("2001:db8:32::/56", {}, None),
    ],
)
def test_calico_masquerades_a_new_private_ipv6_pool_as_it_does_ipv4(pool, env, nat):
    changes = inject([workload("calico/node", env=env)], pods=[POD4, pool]).changes
    assert changes.get("CALICO_IPV6POOL_NAT_OUTGOING") == nat


def test_a_variable_is_edited_in_the_config_map_that_it_comes_from():
    by_key = workload("calico/node", env={"CALICO_IPV4POOL_CIDR": {"configMapKeyRef": {"name": "c", "key": "pool"}}})
    whole = workload("calico/node", envFrom=[{"configMapRef": {"name": "c"}, "prefix": "CALICO_"}])
    assert inject([by_key, config_map("c", {"pool": "x"})], V4.spec).changes == {"pool": POD4}
    assert inject([whole, config_map("c", {"IPV4POOL_CIDR": "x"})], V4.spec).changes == {"IPV4POOL_CIDR": POD4}


def test_calico_honours_a_smaller_block_size():
    node = workload("calico/node", env={"CALICO_IPV4POOL_BLOCK_SIZE": "28"})
    assert inject([node], pods=["10.0.0.0/27"]).changes == {"CALICO_IPV4POOL_CIDR": "10.0.0.0/27"}


@pytest.mark.parametrize("mode", ["inject", "check"])
def test_calicos_own_pools_must_lie_inside_the_pod_range(mode):
    def pool(cidr, **spec):
        return [obj("crd.projectcalico.org/v1", "IPPool", "p", spec={"cidr": cidr, **spec})]

    assert "not inside the pod range" in refusal(pool("192.168.0.0/16"), V4.spec, mode=mode)
    for fine in (pool("10.33.0.0/16"), pool("192.168.0.0/16", disabled=True), pool(**BALANCERS)):
        assert inject(fine, V4.spec, mode=mode).errors == []


def test_only_the_config_map_of_the_workloads_namespace_changes():
    outcome = inject([*flannel(meta={"namespace": "a"}), flannel(meta={"namespace": "b"})[0]], V4.spec)
    assert [(result.severity, result.location.namespace) for result in outcome.results] == [
        ("warning", "b"),
        ("info", "a"),
    ]


def test_a_config_map_without_its_workload_is_known_by_upstreams_name():
    maps = [config_map(name, flannel()[0]["data"]) for name in ("kube-flannel-cfg", "kube-flannel-cfg-notes")]
    assert [result.location.name for result in inject(maps, V4.spec).results if result.severity == "info"] == [
        "kube-flannel-cfg"
    ]


def installation(pools, **spec):
    return [obj("operator.tigera.io/v1", "Installation", "default", spec={"calicoNetwork": {"ipPools": pools}, **spec})]


HALVES = [{"cidr": "10.32.0.0/15"}, {"cidr": "10.34.0.0/15"}]
BALANCERS = {"cidr": "192.0.2.0/24", "allowedUses": ["LoadBalancer"]}


@pytest.mark.parametrize(
    ("before", "mix", "after"),
    [
        (HALVES, V4, HALVES),
        ([], V4, []),
        ([BALANCERS, {"cidr": "${CIDR}"}], V4, [BALANCERS, {"cidr": POD4}]),
        ([{"cidr": "192.168.0.0/16", "encapsulation": "IPIP"}], V6, [{"cidr": POD6, "encapsulation": "None"}]),
        ([{"cidr": "fd00::/48"}, {"cidr": "192.168.0.0/16"}], DUAL, [{"cidr": POD6}, {"cidr": POD4}]),
        ([{"cidr": "fd00::/48"}, {"cidr": "192.168.0.0/16"}], V4, [{"cidr": POD4}]),
    ],
)
def test_tigera_keeps_one_pool_for_each_family_and_deliberate_ones(before, mix, after):
    assert inject(installation(before), mix.spec).objects[0]["spec"]["calicoNetwork"]["ipPools"] == after


def test_tigera_pools_must_suit_the_cluster():
    assert "10.34.0.0/15 is not inside the pod range" in refusal(installation(HALVES), pods=["10.32.0.0/15"])
    assert "between 116 and 128" in refusal(installation([{"cidr": POD6, "blockSize": 26}]), V6.spec)
    assert "write a pool for each" in refusal(installation(None), pods=[POD4, "10.64.0.0/16"])


@pytest.mark.parametrize("spec", [{"cni": {"type": "AmazonVPC"}}, {"kubernetesProvider": "EKS"}])
def test_tigera_gets_no_pool_where_another_plugin_assigns_addresses(spec):
    assert inject(installation(None, **spec), V4.spec).changes == {}


def cilium(**data):
    return [config_map("cilium-config", {"enable-ipv4": "true", "enable-ipv6": "false"} | data)]


def test_cilium_joins_pools_with_spaces_and_sets_them_beside_a_native_range():
    outcome = inject(cilium(**{"ipv4-native-routing-cidr": "10.0.0.0/8"}), pods=[POD4, "10.64.0.0/16"])
    assert outcome.changes == {"cluster-pool-ipv4-cidr": f"{POD4} 10.64.0.0/16"}


def test_cilium_on_a_clouds_addresses_needs_no_pod_range():
    assert inject(cilium(ipam="eni", **{"routing-mode": "native"}), services=[SVC4]).changes == {}


@pytest.mark.parametrize(("prefix", "mask"), [(32, "48"), (48, "64"), (64, "80"), (104, "120"), (112, "120")])
def test_ciliums_ipv6_mask_is_at_most_16_bits_from_the_pool(prefix, mask):
    assert inject(cilium(), pods=[f"fd00::/{prefix}"]).changes["cluster-pool-ipv6-mask-size"] == mask


def test_cilium_is_given_the_endpoint_once_it_replaces_kube_proxy():
    text = corpus("cni/cilium", ('kube-proxy-replacement: "false"', 'kube-proxy-replacement: "true"'))()
    (agent,) = [
        each
        for each in inject(text, V4.spec).objects
        if (each["kind"], each["metadata"]["name"]) == ("DaemonSet", "cilium")
    ]
    pod = agent["spec"]["template"]["spec"]
    host = {"name": "KUBERNETES_SERVICE_HOST", "value": "api.example.com"}
    assert [each["name"] for each in pod["initContainers"] + pod["containers"] if host in each.get("env", [])] == [
        "config",
        "cilium-agent",
    ]


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "auto"])
def test_a_local_api_proxy_is_not_replaced(host):
    assert inject([flux("cilium", {"k8sServiceHost": host, "ipam": {"mode": "kubernetes"}})], V4.spec).changes == {}


def test_an_ipv6_endpoint_has_brackets_only_in_a_url():
    changes = inject(
        KUBE_PROXY + "---\n" + dump(flux("cilium", {"k8sServiceHost": "x"})), DUAL.spec, endpoint="[fd00::1]:6443"
    ).changes
    assert (changes["server"], changes["k8sServiceHost"]) == ("https://[fd00::1]:6443", "fd00::1")


def test_kube_ovn_keeps_a_chosen_gateway_while_it_is_inside():
    def gateway(old):
        return inject(
            [workload("kube-ovn", args=["--default-cidr=10.33.0.0/16", f"--default-gateway={old}"])], V4.spec
        ).changes.get("--default-gateway")

    assert [gateway(old) for old in ("10.33.0.254", "10.33.0.1", "10.9.0.254")] == [None, "10.32.0.1", "10.32.0.1"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["--cluster-cidr", "10.0.0.0/8", "-v"], ["--cluster-cidr", POD4, "-v"]),
        (
            ["sh", "-c", "exec ccm \\\n  --cluster-cidr='10.0.0.0/8' -v\n"],
            ["sh", "-c", f"exec ccm \\\n  --cluster-cidr='{POD4}' -v\n"],
        ),
        (["sh", "-ec", "ccm --cluster-cidr=$(CIDR); true"], ["sh", "-ec", f"ccm --cluster-cidr={POD4}; true"]),
    ],
)
def test_a_flag_keeps_its_form(before, after):
    (result,) = inject([workload("x/cloud-controller-manager", command=before)], V4.spec).objects
    assert result["spec"]["template"]["spec"]["containers"][0]["command"] == after


def test_a_flag_that_is_repeated_for_each_family_stays_so():
    router = workload("kube-router", args=["--enable-ipv6", *["--service-cluster-ip-range=x"] * 2])
    args = inject([router], DUAL.spec).objects[0]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert args == ["--enable-ipv6", f"--service-cluster-ip-range={SVC4}", f"--service-cluster-ip-range={SVC6}"]


def service(name, port=53, **spec):
    return obj(
        "v1", "Service", name, meta={"labels": {"k8s-app": "kube-dns"}}, spec={"ports": [{"port": port}], **spec}
    )


def test_only_the_clusters_dns_service_gets_the_tenth_address():
    others = [service("kube-dns-upstream"), service("metrics", 9153), service("peers", clusterIP="None"), service("lb")]
    outcome = inject([*others, service("dns", clusterIP="10.96.0.10")], services=["10.2.128.0/18"])
    assert [(result.location.name, result.proposed_value) for result in outcome.results] == [("dns", "10.2.128.10")]
    assert "cannot share its address" in refusal([service("a"), service("b")], V4.spec)


def test_the_dns_services_families_follow_its_addresses():
    dual = service("kube-dns", clusterIPs=[DNS4, DNS6], ipFamilies=["IPv4", "IPv6"], ipFamilyPolicy="RequireDualStack")
    assert inject([dual], V6.spec).changes == {
        "clusterIP": DNS6,
        "clusterIPs": [DNS6],
        "ipFamilies": ["IPv6"],
        "ipFamilyPolicy": "PreferDualStack",
    }
    assert inject([service("kube-dns", ipFamilyPolicy="SingleStack")], DUAL.spec).changes == {"clusterIP": DNS4}


def test_the_endpoint_is_added_to_a_cilium_that_has_none():
    text = stand_in("cni/cilium", ("  ipam:", '  kube-proxy-replacement: "true"\n  ipam:'))()
    assert inject(text, V4.spec).changes == ENDPOINT | {"cluster-pool-ipv4-cidr": POD4}


def test_kamajis_own_dns_addresses_are_used():
    outcome = inject(corpus("clusters/kamaji-dualstack")() + "\n---\n" + dump(service("kube-dns")))
    assert outcome.changes["clusterIPs"] == ["10.96.0.10", "fd00::10"]


def test_a_corefile_changes_its_domain_only_if_the_cluster_states_one():
    template = "NAME:53 { # old.test\n  rewrite a svc.NAME\n  kubernetes NAME. {\n  }\n  forward bold.test ::1\n}\n"
    text, new = (template.replace("NAME", domain) for domain in ("old.test", "c1.test"))
    objects = [config_map("coredns", {"Corefile": text})]
    assert inject(objects, V4.spec).changes == {}
    assert inject(objects, V4.spec, serviceDomain="c1.test").changes == {"Corefile": new}


@pytest.mark.parametrize("told", [True, False], ids=["by-the-step", "by-kube-proxy"])
@every_origin
def test_under_ipvs_the_cache_forwards_to_the_dns_service_and_does_not_bind_it(told, origin):
    proxy = "" if told else "---\n" + KUBE_PROXY.replace('mode: ""', "mode: ipvs")
    mode = {"proxyMode": "ipvs"} if told else {}
    first = inject(origin("net/nodelocaldns")() + proxy, V4.spec | mode)
    assert first.changes["-localip"] == "169.254.20.10"
    assert first.changes["Corefile"] == Text(
        "bind 169.254.20.10", f"forward . {DNS4} {{", "forward . __PILLAR__UPSTREAM__SERVERS__"
    )
    assert inject(first.text, V4.spec | mode).text == first.text

    moved = inject(first.text, V6.spec | mode, serviceDomain="c1.test", localDnsAddress="fd00::53").changes["Corefile"]
    assert moved == Text("c1.test:53 {", "bind fd00::53", f"forward . {DNS6} {{", "health [fd00::53]:8080")
    assert DNS4 not in moved


@every_origin
def test_the_caches_address_must_be_free_and_of_the_dns_services_family(origin):
    text = origin("net/nodelocaldns")()
    assert "which is in the pod range" in refusal(text, V4.spec, localDnsAddress="10.32.0.9")
    assert "needs an IPv6 address" in refusal(text, V6.spec, localDnsAddress="169.254.20.10")


def test_ip_masq_agent_keeps_its_defaults_when_it_gets_a_list():
    objects = [workload("ip-masq-agent", mounts="c"), config_map("c", {"config": "resyncInterval: 60s\n"})]
    changes = inject(objects, pods=["100.64.0.0/12"], nodes=["10.250.0.0/16"]).changes
    assert changes == {"nonMasqueradeCIDRs": ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/12"]}
    assert inject(objects[:1], V4.spec).results == []


def test_ip_masq_agents_list_is_found_in_any_case_and_must_be_final():
    def agent(text):
        return [config_map("ip-masq-agent", {"config": text})]

    changes = inject(agent('{"NonMasqueradeCIDRs": ["192.0.2.0/24"]}'), pods=[POD4]).changes
    assert changes == {"NonMasqueradeCIDRs": ["192.0.2.0/24", POD4]}
    assert "not substituted" in refusal(agent('nonMasqueradeCIDRs: ["${PODS}"]'), V4.spec)
