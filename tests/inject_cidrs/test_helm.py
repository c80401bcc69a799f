"""Helm values in Flux, Argo CD and Cluster API's addon provider."""

import copy

import pytest
import yaml

from tests.inject_cidrs.harness import DNS4, DUAL, MIXES, POD4, POD6, SVC4, V4, capi, dump, inject, obj, refusal
from tests.inject_cidrs.samples import CHARTS, argo, chart_proxy, every_origin, flux, stand_in
from tests.rigs.upstream import upstream


def application_set(chart, **helm):
    template = {"metadata": {"name": "r"}, "spec": argo(chart, **helm)["spec"]}
    return obj("argoproj.io/v1alpha1", "ApplicationSet", "r", spec={"generators": [], "template": template})


def cattle(kind, name="r", **spec):
    return obj("helm.cattle.io/v1", kind, name, meta={"namespace": "kube-system"}, spec=spec)


MANAGERS = {
    "application-set": (
        lambda chart, values: application_set(chart, valuesObject=values),
        lambda spec: spec["template"]["spec"]["source"]["helm"]["valuesObject"],
    ),
    "k3s": (
        lambda chart, values: cattle("HelmChart", chart=chart, **({"valuesContent": dump(values)} if values else {})),
        lambda spec: yaml.safe_load(spec["valuesContent"]),
    ),
    "flux": (flux, lambda spec: spec["values"]),
    "argo-object": (
        lambda chart, values: argo(chart, valuesObject=values),
        lambda spec: spec["source"]["helm"]["valuesObject"],
    ),
    "argo-text": (
        lambda chart, values: argo(chart, values=dump(values) if values else "# none yet\n"),
        lambda spec: yaml.safe_load(spec["source"]["helm"]["values"]),
    ),
    "proxy": (chart_proxy, lambda spec: yaml.safe_load(spec["valuesTemplate"])),
}


def overlaid(values, changes):
    values = copy.deepcopy(values)
    for path, value in changes.items():
        *above, last = path.split(".")
        place = values
        for key in above:
            place = place.setdefault(key, {})
        place[last] = value
    return values


@pytest.mark.parametrize("chart", CHARTS, ids=[chart.chart for chart in CHARTS])
@pytest.mark.parametrize("manager", MANAGERS)
def test_each_chart_gets_its_documented_values_once(chart, manager):
    release, values_of = MANAGERS[manager]
    for mix in MIXES:
        first = inject([release(chart.chart, chart.values)], mix.spec | chart.spec)
        assert values_of(first.objects[0]["spec"]) == overlaid(chart.values, chart.expected(mix)), mix.name
        second = inject(first.text, mix.spec | chart.spec)
        assert (second.text, second.results) == (first.text, [])


@pytest.mark.parametrize("name", ["calico-cni", "capz-calico", "capz-calico-dual-stack", "cloud-provider-azure"])
def test_a_go_template_is_left_alone_with_a_warning(name):
    outcome = inject(upstream(f"corpus/caaph/{name}.yaml").read_text(), services=["10.96.0.0/12"], pods=[POD4])
    assert outcome.text == outcome.before
    assert [each.severity for each in outcome.results] == ["warning"]
    assert "Go template" in outcome.warnings[0]


def templated(chart, text):
    proxy = chart_proxy(chart)
    proxy["spec"]["valuesTemplate"] = "name: {{ .Cluster.metadata.name }}\n" + text
    return [proxy]


def test_a_go_template_that_loops_over_the_clusters_ranges_is_left_alone_with_a_warning():
    outcome = inject(stand_in("caaph/capz-calico")(), services=["10.96.0.0/12"], pods=[POD4])
    assert outcome.text == outcome.before
    assert ["Go template" in line for line in outcome.warnings] == [True]


@every_origin
@pytest.mark.parametrize("mode", ["inject", "check"])
def test_a_go_template_that_keeps_a_wrong_range_is_an_error(mode, origin):
    error = refusal(origin("caaph/capz-calico")(), V4.spec, mode=mode)
    assert f'installation.serviceCIDRs is ["10.96.0.0/12"], but the cluster calls for ["{SVC4}"]' in error
    assert "podCidr is (unset)" in refusal(templated("flannel", ""), V4.spec, mode=mode)
    assert "cannot show" in refusal(templated("flannel", "{{ toYaml .x }}\n"), V4.spec, mode=mode)
    for chart, text in (("flannel", f"podCidr: {POD4}"), ("cilium", "ipam: {mode: kubernetes}")):
        assert inject(templated(chart, text), V4.spec, mode=mode).errors == []


def test_argo_prefers_the_object_to_the_string_in_any_of_its_sources():
    application = argo("flannel", values="podCidr: old\n", valuesObject={"a": 1})
    application["spec"]["sources"] = [
        {"repoURL": "https://git.example.com", "ref": "x"},
        application["spec"].pop("source"),
    ]
    helm = inject([application], V4.spec).objects[0]["spec"]["sources"][1]["helm"]
    assert helm == {"values": "podCidr: old\n", "valuesObject": {"a": 1, "podCidr": POD4}}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ipam.operator.clusterPoolIPv4PodCIDRList", f"{{{POD4}}}"),
        ("ipam.operator.clusterPoolIPv4PodCIDRList[0]", POD4),
    ],
)
def test_a_parameter_that_would_override_the_value_is_edited_instead(name, value):
    outcome = inject([argo("cilium", parameters=[{"name": name, "value": "old"}])], V4.spec)
    assert outcome.objects[0]["spec"]["source"]["helm"] == {"parameters": [{"name": name, "value": value}]}


def test_parameters_decide_what_is_needed():
    assert inject([argo("cilium", parameters=[{"name": "ipam.mode", "value": "kubernetes"}])], V4.spec).changes == {}


@pytest.mark.parametrize(
    "release",
    [
        flux("flannel", valuesFrom=[{"kind": "ConfigMap", "name": "x", "targetPath": "podCidr"}]),
        argo(
            "tigera-operator",
            parameters=[
                {"name": "installation.calicoNetwork.ipPools[0].cidr", "value": "fd00::/56"},
                {"name": "installation.calicoNetwork.ipPools[1].cidr", "value": "x"},
            ],
        ),
    ],
)
def test_an_override_that_cannot_be_edited_is_an_error(release):
    assert "move that setting into the inline values" in refusal([release], V4.spec)


def test_values_kept_elsewhere_are_warned_of_and_their_lists_are_never_replaced():
    elsewhere = [{"kind": "ConfigMap", "name": "x"}]
    assert "are not read" in inject([flux("flannel", valuesFrom=elsewhere)], V4.spec).warnings[0]
    assert "set routingMode here" in refusal([flux("cilium", valuesFrom=elsewhere)], V4.spec)
    assert "would replace" in refusal([flux("tigera-operator", valuesFrom=elsewhere)], V4.spec)


@pytest.mark.parametrize(
    ("chart", "values", "written"),
    [
        ("flannel", {}, {"podCidrv6": ""}),
        ("cilium", {"routingMode": "tunnel", "ipv4": {"enabled": True}}, {"enabled": False}),
        ("antrea", {}, {"clusterCIDRs": [POD4], "serviceCIDR": SVC4}),
        ("hcloud-cloud-controller-manager", {}, {"clusterCIDR": POD4}),
    ],
)
def test_no_default_is_relied_on_where_values_kept_elsewhere_may_replace_it(chart, values, written):
    release = flux(chart, values, valuesFrom=[{"kind": "ConfigMap", "name": "x"}])
    assert written.items() <= inject([release], V4.spec).changes.items()


def test_a_chart_ref_is_followed_to_its_source():
    release = obj(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", "r", spec={"chartRef": {"kind": "OCIRepository", "name": "cni"}}
    )
    source = obj(
        "source.toolkit.fluxcd.io/v1", "OCIRepository", "cni", spec={"url": "oci://example.com/charts/flannel"}
    )
    assert inject([release, source], DUAL.spec).changes == {"podCidr": POD4, "podCidrv6": POD6}


def sourced(release, **source):
    spec = release["spec"]
    (spec.get("source") or spec["chart"]["spec"]["sourceRef"]).update(source)
    return release


@pytest.mark.parametrize("mode", ["inject", "check"])
@pytest.mark.parametrize(
    "release",
    [
        flux("kube-router"),
        flux("node-local-dns", {"config": {"localDnsIp": "169.254.20.11"}}),
        sourced(flux("cilium"), name="bitnami"),
        sourced(flux("./apps/cilium"), kind="GitRepository"),
        sourced(argo("", releaseName="x"), path="apps/cilium"),
    ],
)
def test_a_chart_with_unknown_values_is_an_error_until_a_target_selects_it(release, mode):
    assert "spec.targets" in refusal([release], V4.spec, mode=mode)
    target = {"select": {"name": "r"}, "fieldPath": "spec.values.pods", "value": "pods", "create": True}
    assert inject([release], V4.spec, targets=[target]).changes == {"pods": POD4}


def test_a_third_partys_chart_is_known_by_its_repository():
    source = obj("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", spec={"url": "https://deliveryhero.test"})
    assert inject([flux("node-local-dns"), source], V4.spec).changes == {"dnsServer": DNS4}
    assert inject([flux("cilium-dashboards")], V4.spec).changes == {}


def test_kube_ovns_v2_chart_is_not_left_a_range_of_its_own():
    assert "IPv6 service range" in refusal([flux("kube-ovn-v2")], DUAL.spec, services=[SVC4])
    assert "networking.join.cidr" in refusal([flux("kube-ovn-v2")], V4.spec, pods=["100.64.0.0/12"])


def test_no_other_value_of_ciliums_keeps_an_old_pool():
    old = flux("cilium", {"ipam": {"operator": {"clusterPoolIPv4PodCIDR": "10.0.0.0/8"}}})
    assert inject([old], V4.spec).changes["clusterPoolIPv4PodCIDR"] == POD4
    assert "overrides" in refusal([flux("cilium", {"extraConfig": {"cluster-pool-ipv4-cidr": "10.0.0.0/8"}})], V4.spec)


def test_a_release_can_opt_out():
    release = flux("cilium")
    release["metadata"]["annotations"] = {"krmkit.dev/inject-cidrs": "skip"}
    assert inject([release], DUAL.spec).results == []


def test_another_domain_needs_corednss_servers():
    assert "copy `servers`" in refusal([flux("coredns")], V4.spec, serviceDomain="c1.example")


@pytest.mark.parametrize(
    ("selector", "changes", "note"),
    [
        ({"matchLabels": {"cni": "b"}}, {}, "selects Cluster/c2, not c1"),
        (
            {"matchExpressions": [{"key": "cni", "operator": "NotIn", "values": ["a"]}]},
            {},
            "selects Cluster/c2, not c1",
        ),
        ({"matchExpressions": [{"key": "cni", "operator": "Exists"}]}, {"podCidr": POD4}, "also matches Cluster/c2"),
        ({"matchLabels": {"cni": "a"}}, {"podCidr": POD4}, POD4),
    ],
)
def test_a_proxy_for_another_cluster_does_not_get_this_ones_ranges(selector, changes, note):
    clusters = [capi("c1", meta={"labels": {"cni": "a"}}), capi("c2", meta={"labels": {"cni": "b"}})]
    outcome = inject([*clusters, chart_proxy("flannel", {"podCidr": "old"}, selector)], cluster="c1")
    assert outcome.changes == changes
    assert note in outcome.results[0].message


def test_a_proxy_that_is_shared_with_a_cluster_of_other_ranges_is_an_error():
    clusters = [capi("c1"), capi("c2"), capi("c3", pods=["10.64.0.0/16"])]
    assert "Cluster/c3, whose pod ranges differ" in refusal([*clusters, chart_proxy("flannel")], cluster="c1")
    assert inject([*clusters, chart_proxy("antrea")], cluster="c1").results == []
