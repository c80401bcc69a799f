"""Values that a release takes from several places: each is read as Helm merges them, and edited where it stands."""

import pytest
import yaml

from tests.inject_cidrs.harness import (
    DNS4,
    DUAL,
    MIXES,
    POD4,
    POD6,
    V4,
    V6,
    checked,
    config_map,
    dump,
    encoded,
    in_file,
    inject,
    obj,
    refusal,
)
from tests.inject_cidrs.samples import argo, flux
from tests.inject_cidrs.test_helm import application_set, cattle
from tests.rigs.tools import run

OLD = "10.244.0.0/16"
POOLS = "ipam.operator.clusterPoolIPv4PodCIDRList"


def taking(chart, *references, values=None):
    return flux(chart, values, valuesFrom=[{"kind": "ConfigMap", "name": "v"} | more for more in references or [{}]])


def secret(**fields):
    return obj("v1", "Secret", "v", **fields)


def edited(outcome):
    assert outcome.errors == []
    return [(result.location.kind, result.location.field) for result in outcome.results]


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)
@pytest.mark.parametrize(
    "hold",
    [
        lambda text: config_map("v", {"values.yaml": text}),
        lambda text: secret(stringData={"values.yaml": text}),
        lambda text: secret(data={"values.yaml": encoded(text)}),
    ],
    ids=["config-map", "stringData", "data"],
)
def test_values_from_a_listed_object_are_edited_there_and_only_once(hold, mix):
    template = "# note\npodCidr: '{}'\npodCidrv6: '{}'\ndebug: no\n"
    holder = hold(template.format(OLD, "fd00::/48"))
    release = taking("flannel", {"kind": holder["kind"]})
    first = inject([release, holder], mix.spec)
    ranges = (POD4 if 4 in mix.families else "", POD6 if 6 in mix.families else "")
    assert (first.objects, first.warnings) == ([release, hold(template.format(*ranges))], [])
    assert inject(first.text, mix.spec, mode="check").results == []


def test_the_last_layer_that_states_a_value_is_the_one_that_counts():
    holder = config_map("v", {"a": f"podCidr: {OLD}", "b": f"podCidr: {OLD}"})
    keys = {"valuesKey": "a"}, {"valuesKey": "b"}, {"valuesKey": "c", "optional": True}
    assert edited(inject([taking("flannel", *keys), holder], V4.spec))[-1:] == [("ConfigMap", "data.b.podCidr")]
    assert inject([taking("flannel", *keys, values={"podCidr": POD4}), holder], V4.spec).results == []
    assert "has no key values.yaml" in refusal([taking("flannel"), holder], V4.spec)


def test_a_setting_in_one_layer_decides_what_another_needs():
    holder = config_map("v", {"values.yaml": "ipam: {mode: kubernetes}\nroutingMode: native"})
    release = taking("cilium", values={"ipam": {"operator": {}}})
    assert inject([release, holder], V4.spec).changes == {"ipv4NativeRoutingCIDR": POD4}


def test_a_target_path_is_edited_in_its_key_and_in_an_inline_rival():
    objects = [
        taking("coredns", {"valuesKey": "ip", "targetPath": "service.clusterIP"}),
        config_map("v", {"ip": "10.96.0.10"}),
    ]
    assert inject(objects, V4.spec).changes == {"ip": DNS4}
    objects[0]["spec"]["values"] = {"service": {"clusterIP": "10.96.0.10"}}
    assert inject(objects, V4.spec).changes == {"ip": DNS4, "clusterIP": DNS4}


def test_helm_reads_an_edited_target_path_and_a_plain_no_as_meant(tmp_path):
    target = {"valuesKey": "cidr", "targetPath": "cloudControllerManager.clusterCIDR"}
    value = inject([taking("cloud-provider-azure", target), config_map("v", {"cidr": OLD})], DUAL.spec).changes["cidr"]
    text = dump(flux("cilium", {"ipv6": {"enabled": "NO"}, "ipMasqAgent": {"enabled": "YES"}, "routingMode": "native"}))
    outcome = inject(text.replace("'NO'", "no").replace("'YES'", "yes"), V4.spec)
    assert [result.location.field for result in outcome.results] == [f"spec.values.{POOLS}"]

    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: echo\nversion: 1.0.0\n")
    (tmp_path / "templates/all.yaml").write_text("seen: {{ toJson .Values }}\n")
    (tmp_path / "values.yaml").write_text(outcome.text)
    done = run("helm", "template", tmp_path, "--kubeconfig", tmp_path / "none", "--set", f"cidr={value}")
    seen = yaml.safe_load(done.stdout)["seen"]
    assert (seen["cidr"], seen["spec"]["values"]["ipv6"]) == (f"{POD4},{POD6}", {"enabled": False})


def test_a_new_pool_copies_its_model_as_written():
    pools = f"    ipPools:\n    - cidr: {OLD}\n      disableBGPExport: no\n"
    text = dump(obj("operator.tigera.io/v1", "Installation", "default")) + f"spec:\n  calicoNetwork:\n{pools}"
    assert inject(text, DUAL.spec).text.count("disableBGPExport: no\n") == 2


def test_nothing_of_a_secrets_values_is_quoted():
    for text in ("podCidr: hunter2", "a: *hunter2", "hunter2: 1\nhunter2: 2"):
        outcome = inject([taking("flannel", {"kind": "Secret"}), secret(stringData={"values.yaml": text})], V4.spec)
        assert outcome.results and "hunter2" not in repr(outcome.results)


def test_one_pool_of_a_parameter_is_edited_in_it():
    parameter = {"name": "installation.calicoNetwork.ipPools[0].cidr", "value": OLD}
    assert inject([argo("tigera-operator", parameters=[parameter])], V4.spec).changes == {"value": POD4}


def test_the_helm_controller_puts_set_over_the_config_and_that_over_the_chart():
    stated = {"valuesContent": f"podCidr: {OLD}\n"}
    chart, config = (
        cattle("HelmChart", chart="https://x.test/flannel-v0.27.0.tgz", **stated),
        cattle("HelmChartConfig", **stated),
    )
    assert edited(inject([chart, config], V4.spec))[-1:] == [("HelmChartConfig", "spec.valuesContent.podCidr")]
    config["spec"]["values"] = {"podCidr": OLD}
    assert edited(inject([chart, config], V4.spec))[-1:] == [("HelmChartConfig", "spec.values.podCidr")]
    chart["spec"]["set"] = {"podCidr": OLD}
    assert edited(inject([chart, config], V4.spec))[-1:] == [("HelmChart", "spec.set.podCidr")]
    pools = cattle("HelmChart", chart="cilium/cilium", set={POOLS: f"{{{OLD}}}"})
    assert "move that setting" in refusal([pools], pods=[POD4, "10.64.0.0/16"])


def test_a_chart_of_rke2s_own_is_corrected_only_where_its_config_overrules_the_distribution():
    assert inject([cattle("HelmChartConfig", "rke2-cilium", valuesContent="hubble: {}")], DUAL.spec).results == []
    native = cattle("HelmChartConfig", "rke2-cilium", valuesContent=f"ipv4NativeRoutingCIDR: {OLD}\n")
    assert inject([native], V4.spec).changes == {"ipv4NativeRoutingCIDR": POD4}


@pytest.mark.parametrize("form", [lambda values: {"valuesObject": values}, lambda values: {"values": dump(values)}])
def test_what_a_generator_fills_in_stays_and_the_rest_is_edited(form):
    outcome = inject([application_set("flannel", **form({"podCidr": "{{pods}}", "podCidrv6": ""}))], DUAL.spec)
    assert outcome.changes == {"podCidrv6": POD6}
    assert ["podCidr: a generator fills this in" in line for line in outcome.warnings] == [True]


def test_an_application_set_for_several_clusters_is_not_edited_in_silence():
    many = application_set("flannel")
    many["spec"]["template"]["spec"]["destination"] = {"server": "{{server}}"}
    assert "every cluster that the generators name" in inject([many], V4.spec).warnings[0]
    template = application_set("flannel", values=f"name: {{{{name}}}}\npodCidr: {OLD}\n")
    assert "a Go template is not edited" in refusal([template], V4.spec)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_values_file_is_found_by_its_path_from_the_root(saved):
    files = [in_file(f"{folder}/values.yaml", saved(f"podCidr: {OLD}\n")) for folder in ("apps/cni", "cni")]
    outcome, coverage = checked([argo("flannel", valueFiles=["$values/apps/cni/values.yaml"]), *files], V4.spec)
    assert outcome.errors[0].endswith("correct it, or run with --fix (apps/cni/values.yaml:1)")
    assert ([file.get("podCidr") for file in files], coverage.gaps) == ([POD4, OLD], {})


@pytest.mark.parametrize(
    ("folder", "key", "dependency"),
    [("core/flannel", "flannel", None), ("core/net", "cni", {"name": "flannel", "alias": "cni"})],
)
def test_an_umbrella_chart_passes_its_values_on(folder, key, dependency):
    application = argo("", valueFiles=["values.yaml"])
    application["spec"]["source"]["path"] = folder
    values = in_file(f"{folder}/values.yaml", {key: {"podCidr": OLD}})
    described = (
        [in_file(f"{folder}/Chart.yaml", {"apiVersion": "v2", "dependencies": [dependency]})] if dependency else []
    )
    _, coverage = checked([application, values, *described], V4.spec)
    assert (values.get(), coverage.addons, coverage.gaps) == ({key: {"podCidr": POD4}}, {"Flannel"}, {})


@pytest.mark.parametrize(
    ("version", "stated", "mix", "underlay"),
    [
        ("1.19.6", None, V6, "ipv6"),
        ("1.20.0", None, V6, None),
        ("1.19.6", "ipv6", V4, "ipv4"),
        ("", "ipv6", DUAL, None),
    ],
)
def test_ciliums_tunnel_gets_a_family_that_the_cluster_has(version, stated, mix, underlay):
    release = flux("cilium", {"underlayProtocol": stated} if stated else None)
    release["spec"]["chart"]["spec"]["version"] = version
    proposed = {result.location.field: result.proposed_value for result in inject([release], mix.spec).results}
    assert proposed.get("spec.values.underlayProtocol") == underlay
    release["spec"]["chart"]["spec"]["version"] = "1.17.4"
    assert any("before 1.18" in line for line in inject([release], mix.spec).warnings) == (mix is V6)


@pytest.mark.parametrize("merge", ["override", "merge", "replace"])
@pytest.mark.parametrize("more", [[], ["more.yaml"]])
def test_a_kustomizations_chart_is_edited_in_the_place_that_kustomize_takes(tmp_path, merge, more):
    stated = {"kind": "DaemonSet", "podCidr": OLD}
    chart = {"name": "flannel", "valuesFile": "v.yaml", "valuesInline": stated, "valuesMerge": merge}
    documents = {
        "kustomization.yaml": {"helmCharts": [chart | {"additionalValuesFiles": more}]},
        "v.yaml": stated,
        "more.yaml": stated,
        "charts/flannel/Chart.yaml": {"apiVersion": "v2", "name": "flannel", "version": "1.0.0"},
        "charts/flannel/templates/all.yaml": config_map("c", {"pods": "{{ .Values.podCidr }}"}),
    }
    items = [in_file(name, document) for name, document in documents.items()]
    checked(items[:3], V4.spec)
    for item in items:
        (tmp_path / item.source).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / item.source).write_text(item.to_yaml())
    assert sum(POD4 in item.to_yaml() for item in items) == 1
    assert f"pods: {POD4}" in run("kustomize", "build", "--enable-helm", tmp_path).stdout


def test_a_target_overrules_a_generator():
    target = {"select": {"name": "r"}, "fieldPath": "spec.template.spec.source.helm.valuesObject.a", "value": "pods"}
    outcome = inject([application_set("other", valuesObject={"a": "{{pods}}"})], V4.spec, targets=[target])
    assert (outcome.changes, outcome.warnings) == ({"a": POD4}, [])


def test_a_render_checks_a_values_file_and_says_what_to_write_in_it(tmp_path):
    (tmp_path / "app.yaml").write_text(dump(argo("flannel", valueFiles=["$values/v.yaml"])))
    (tmp_path / "step.yaml").write_text(dump(obj("krmkit.dev/v1", "InjectCIDRs", "t", spec=V4.spec)))
    for pods, status in ((OLD, 1), (POD4, 0)):
        (tmp_path / "v.yaml").write_text(f"podCidr: {pods}\n")
        done = run("krmkit", "render", "app.yaml", "-c", "v.yaml", "-c", "step.yaml", cwd=tmp_path, check=False)
        assert (done.returncode, f"calls for {POD4}; a render does not write" in done.stderr) == (status, bool(status))
