"""Which schema judges an object, and what is passed over."""

import json

import pytest

from krm_sdk import parse_objects
from krmkit.schemas.convert import Converter
from krmkit.schemas.gitops import SPECS
from tests.check.harness import application, bootstrap, check, commit, manifest, unit
from tests.cli.conftest import krmkit  # noqa: F401
from tests.rigs.apiserver import load_objects
from tests.rigs.upstream import upstream
from tests.schemas.harness import WIDGET_CRD, judge

WIDGET = manifest("schemas.example.com/v1", "Widget", "shop", spec={"colour": "red", "wheels": 4})
PROD = "clusters/prod/objects.yaml"
CLOSED = {"properties": {"spec": {"properties": {"colour": {"type": "string"}}, "additionalProperties": False}}}


def found(objects, crds=()):
    return [(one.severity, one.rule.removeprefix("schema/"), one.at.field) for one in judge(objects, crds)]


def in_files(report):
    return [(rule.removeprefix("schema/"), *at) for rule, *at in report.found if rule.startswith("schema/")]


def pod(**spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shop"}, "spec": spec}


@pytest.mark.parametrize(
    "text", ["${COUNT}", "<path:kv/data/shop#count>", "<count>", "{{ .count }}", "ENC[AES256_GCM,data:AA==,type:int]"]
)
def test_a_placeholder_is_passed_over(text):
    assert found([pod(priority=text, hostname=text, dnsPolicy=text)]) == []


def test_a_flat_list_may_hold_patches_local_config_and_a_plain_yes():
    assert found([pod(containers=[{"$patch": "replace"}])]) == []
    assert found("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: yes, data: {a: no}}") == []
    local = {"name": "No_Name", "annotations": {"config.kubernetes.io/local-config": "true"}}
    assert found([pod() | {"metadata": local}]) == []


def test_a_variable_that_nothing_fills_in_is_judged_as_written(krmkit):  # noqa: F811
    unknown = {"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}}
    files = {PROD: unit("a", "a") + unit("b", "b", **unknown)}
    files |= {f"{name}/account.yaml": manifest("v1", "ServiceAccount", f"{name}-${{APP}}") for name in "ab"}
    assert in_files(check(krmkit, bootstrap() | files)) == [("invalid-name", "a/account.yaml", 5)]


def test_a_plain_yes_is_a_boolean_in_an_applications_folder(krmkit):  # noqa: F811
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nimmutable: yes\ndata:\n  a: 'no'\n  b: no\n"
    report = check(krmkit, {"root.yaml": application("root", path="apps"), "apps/a.yaml": text})
    assert in_files(report) == [("wrong-type", "apps/a.yaml", 7)]


@pytest.mark.parametrize(
    ("api_version", "kind", "name", "wanted"),
    [
        ("example.com/v1", "Deployment", "shop", []),
        ("user.openshift.io/v1", "Group", "system:Admins", []),
        ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "newer", []),
        ("scheduling.k8s.io/v1alpha1", "Workload", "newer", []),
        ("app/v1", "Deployment", "shop", [("error", "unknown-kind", "apiVersion")]),
        ("extensions/v1beta1", "Ingress", "shop", []),
        ("schemas.example.com/v2", "Widget", "shop", [("error", "unknown-kind", "apiVersion")]),
        ("v1", "ConfigMap", "", [("error", "invalid-name", "metadata.name")]),
    ],
)
def test_a_kind_is_known_by_its_group_and_version(api_version, kind, name, wanted):
    assert found(manifest(api_version, kind, name), parse_objects(WIDGET_CRD.read_text())) == wanted


def test_a_version_that_kubernetes_has_removed_is_a_gap(krmkit):  # noqa: F811
    report = check(krmkit, bootstrap() | {PROD: manifest("policy/v1beta1", "PodDisruptionBudget", "shop")})
    assert in_files(report) == []
    assert [(gap["file"], gap["line"]) for gap in report.not_covered if "PodDisruption" in gap["what"]] == [(PROD, 2)]


def test_a_crd_in_the_repository_judges_its_kind_and_other_kinds_are_counted(krmkit):  # noqa: F811
    files = {PROD: WIDGET + manifest("example.com/v1", "Gadget", "a"), "clusters/prod/crd.yaml": WIDGET_CRD.read_text()}
    report = check(krmkit, bootstrap() | files)
    assert (in_files(report), report.status) == ([("unknown-field", PROD, 9)], 1)
    assert report.covered["kindsWithoutSchema"] == ["Gadget"]
    assert "schema" in report.covered["clusters"][0]["checked"]


@pytest.mark.parametrize(
    ("name", "applies"),
    [
        ("crds.yaml", True),
        ("schemas.example.com/widget_v1.json", True),
        ("master-standalone-strict/widget-schemas-v1.json", True),
        ("widget-schemas.example.com-v1.json", True),
        ("widget_v1.json", True),
        ("other.example.com/widget_v1.json", False),
        ("widget-v1.json", False),
        ("widget_v2.json", False),
    ],
)
def test_a_given_schema_is_found_by_its_name(krmkit, name, applies):  # noqa: F811
    text = WIDGET_CRD.read_text() if name.endswith(".yaml") else json.dumps(CLOSED)
    files = {PROD: WIDGET, f"given/{name}": "\ufeff" + text.replace("\n", "\r\n")}
    report = check(krmkit, bootstrap() | files, "--schemas", "repo/given")
    assert in_files(report) == [("unknown-field", PROD, 9)] * applies
    assert report.covered["kindsWithoutSchema"] == ["Widget"] * (not applies)


def test_a_given_schema_makes_a_newer_field_known(krmkit):  # noqa: F811
    schema = {"properties": {"spec": {"properties": {"teleport": {}}}}}
    files = {PROD: manifest("v1", "Pod", "a", spec={"teleport": 1, "vanish": 1}), "s/pod-v1.json": json.dumps(schema)}
    assert in_files(check(krmkit, bootstrap() | files, "--schemas", "repo/s")) == [("unknown-field", PROD, 9)]


def test_since_judges_the_earlier_revision_by_the_given_schemas(krmkit):  # noqa: F811
    commit(bootstrap() | {PROD: WIDGET, "s/widget_v1.json": json.dumps(CLOSED)})
    report = check(krmkit, {}, "--schemas", "repo/s", "--since", "HEAD")
    assert (in_files(report), report.status) == ([], 0)
    assert report.old


@pytest.mark.parametrize(("folder", "said"), [("repo/absent", "is not a folder"), ("repo/clusters", "holds no schema")])
def test_a_folder_without_schemas_is_refused(krmkit, folder, said):  # noqa: F811
    report = check(krmkit, bootstrap(), "--schemas", folder)
    assert report.status == 1
    assert said in report.said


def test_a_link_does_not_lead_out_of_the_repository(krmkit, tmp_path):  # noqa: F811
    commit(bootstrap() | {PROD: WIDGET})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/widget_v1.json").write_text(json.dumps(CLOSED))
    (tmp_path / "repo/s").symlink_to(tmp_path / "outside")
    report = check(krmkit, {}, "--schemas", "repo/s")
    assert [rule for rule, *_ in in_files(report)] == ["unusable-schema"]
    assert "lies outside" in report.said


DOUBLING = {str(n): {"properties": {key: {"$ref": f"#/definitions/{n + 1}"} for key in "abc"}} for n in range(30)}


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"properties": {"spec": {"$ref": "other.json#/spec"}}}, "never read"),
        ({"$ref": "#/definitions/0", "definitions": DOUBLING}, "more than 100000 parts"),
    ],
)
def test_a_schema_that_is_not_self_contained_or_grows_without_end_is_a_gap(krmkit, schema, why):  # noqa: F811
    report = check(krmkit, bootstrap() | {PROD: WIDGET, "s/widget_v1.json": json.dumps(schema)}, "--schemas", "repo/s")
    assert in_files(report) == []
    assert why in report.gaps["the kind Widget"]


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        ({"type": "string", "pattern": "^(a+)+$"}, [("error", "invalid-value", "spec")]),
        ({"type": "string", "pattern": "(?=a"}, []),
        ({"$ref": "#"}, []),
        ({"type": 7, "properties": [], "required": "a", "enum": {}, "maxLength": -1, "items": [], "oneOf": 1}, []),
    ],
)
def test_a_crds_schema_cannot_run_away_or_crash(schema, wanted):
    (crd,) = parse_objects(WIDGET_CRD.read_text())
    crd.set("spec", "versions", 0, "schema", "openAPIV3Schema", "properties", "spec", value=schema)
    assert found(manifest("schemas.example.com/v1", "Widget", "a", spec="a" * 5000 + "!"), [crd]) == wanted


def test_a_large_crd_judges_its_kind():
    (crd,) = parse_objects(WIDGET_CRD.read_text())
    crd.set("spec", "versions", 0, "schema", "openAPIV3Schema", "description", value="word " * 5000)
    assert found(crd.to_yaml() + WIDGET) == [("error", "unknown-field", "spec.wheels")]


def test_flux_kinds_are_checked_without_their_crds():
    spec = {"dependOn": [], "substitute": {}, "interval": 10, "somethingNewer": True}
    assert sorted(found(unit("apps", "apps", **spec))) == [
        ("error", "unknown-field", "spec.dependOn"),
        ("error", "unknown-field", "spec.substitute"),
        ("error", "wrong-type", "spec.interval"),
    ]


def disagreements(ours, real, path=()):
    if "type" in ours and ours["type"] != real.get("type", ours["type"]):
        yield path
    for key, field in real.get("properties", {}).items() if "properties" in ours else ():
        yield from disagreements(ours["properties"][key], field, (*path, key)) if key in ours["properties"] else [key]
    if "items" in ours:
        yield from disagreements(ours["items"], real["items"], path)


@pytest.mark.parametrize("name", ["flux-kustomization", "flux-helmrelease", "argo-application"])
def test_our_part_of_a_gitops_kind_agrees_with_its_crd(name):
    (crd,) = load_objects(upstream(f"crds/{name}.yaml").read_text())
    ours = SPECS[crd["spec"]["group"], crd["spec"]["names"]["kind"]]
    for version in crd["spec"]["versions"]:
        real = Converter({}, closes_objects=True).convert(version["schema"]["openAPIV3Schema"])
        assert list(disagreements(ours, real["properties"]["spec"])) == []


def test_only_the_chart_values_that_are_in_force_are_judged():
    def amounts(memory):
        return {"resources": {"limits": {"memory": memory}}}

    lower = {"overruled": amounts("1GB"), "kept": amounts("1GB"), "off": {"enabled": False} | amounts("1GB")}
    spec = {"chart": {"spec": {"chart": "shop"}}, "valuesFrom": [{"kind": "ConfigMap", "name": "values"}]}
    spec["values"] = {"overruled": amounts("1Gi"), "later": amounts("{{ .Values.heap }}"), "unset": amounts(None)}
    spec["values"] |= {name: {"pathType": "PathPrefix"} for name in ("route", "ingress")}
    spec["values"]["cilium"] = {"matchLabels": {"k8s:app": "shop"}}
    text = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec=spec)
    text += manifest("v1", "ConfigMap", "values", data={"values.yaml": json.dumps(lower)})
    assert found(text) == [
        ("warning", "chart-value", 'data["values.yaml"].kept.resources.limits.memory'),
        ("warning", "chart-value", "spec.values.ingress.pathType"),
    ]


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"chartRef": {"kind": "OciRepository"}}, "spec.chartRef.kind"),
        ({"chartRef": {"kind": "HelmRepository"}}, "spec.chartRef.kind"),
        ({"chart": {"spec": {"sourceRef": {"kind": "OCIRepository"}}}}, "spec.chart.spec.sourceRef.kind"),
        ({"valuesFrom": [{"kind": "Configmap"}]}, "spec.valuesFrom[0].kind"),
        ({"interval": "1d"}, "spec.interval"),
        ({"chartRef": {"kind": "NewerSource"}, "interval": "1h30m", "timeout": "1.5s"}, None),
    ],
)
def test_a_releases_kinds_and_durations_are_checked_without_its_crd(spec, field):
    release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec=spec)
    assert found(release) == [("error", "invalid-value", field)] * bool(field)
