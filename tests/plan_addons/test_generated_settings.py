"""What the user adds to the generated objects: values, Secrets by name, and the managers' own fields."""

import json

import pytest
import yaml

from krm_sdk import parse_objects
from tests.plan_addons.harness import addon, chart, cluster, config, make, payload, planned, run_steps, stream, write
from tests.plan_addons.test_plans import cloud, names, waits
from tests.rigs import tools

FLUX_2_7 = {"version": "2.7"}
AWKWARD = """\
enabled: no
quoted: "no"
mode: 0755
tag: 1.10
big: 12345678901234567890
date: 2026-01-01
time: 1:30
nested: &shared {on: yes, none: ~}
again: *shared
text: |
  two
  lines
"""


def with_chart(**fields):
    declared = chart("a", repository="oci://registry.example.com/charts")
    return declared | {"chart": declared["chart"] | fields}


def step_with_values(backend):
    declared = with_chart(values="VALUES", clusterValues="MORE")
    text = stream([config(backend, [declared])])
    indent = " " * (text.index("values:") - text.rindex("\n", 0, text.index("values:")) + 1)
    text = text.replace(" VALUES", "".join(f"\n{indent}{line}" for line in AWKWARD.splitlines()))
    return parse_objects(text.replace("MORE", "{nested: {more: off}, id: '{cluster}'}"))[0]


@pytest.mark.parametrize(
    ("backend", "kind", "path"),
    [
        ("flux", "HelmRelease", ["values"]),
        ("argo", "Application", ["source", "helm", "valuesObject"]),
        ("caaph", "HelmChartProxy", ["valuesTemplate"]),
    ],
)
def test_helm_reads_in_the_values_what_it_reads_in_the_users_own_text(tmp_path, crd_apiserver, backend, kind, path):
    def seen_by_helm(*texts):
        files = {
            "Chart.yaml": "{apiVersion: v2, name: t, version: 1.0.0}",
            "templates/a.yaml": "v: {{ toJson .Values }}",
        }
        write(tmp_path, files | {f"{number}.yaml": text for number, text in enumerate(texts)})
        flags = [f"--values={tmp_path}/{number}.yaml" for number in range(len(texts))]
        return yaml.safe_load(tools.run("helm", "template", tmp_path, *flags).stdout)["v"]

    (item,) = [
        i for i in run_steps([step_with_values(backend)], [cluster()]).items if (i.kind, i.name) == (kind, "c1-a")
    ]
    crd_apiserver.apply(make("v1", "Namespace", item.namespace))
    stored = crd_apiserver.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", stdin=item.to_yaml())
    values = json.loads(stored.stdout)["spec"]
    for key in path:
        values = values[key]
    seen = seen_by_helm(values if backend == "caaph" else json.dumps(values))
    assert seen == seen_by_helm(AWKWARD, "{nested: {more: off}, id: c1}")
    assert (seen["enabled"], seen["quoted"], seen["mode"], seen["nested"]["more"]) == (False, "no", 493, False)


def test_flux_reads_secret_values_and_a_login_beside_the_kubeconfig(crd_apiserver):
    sources = [{"kind": "Secret", "name": "{cluster}-values", "valuesKey": "k", "targetPath": "a.b", "optional": True}]
    objects = [cluster(), make("v1", "Secret", "login", "fleet"), make("v1", "Secret", "c1-values", "fleet")]
    output = planned("flux", [with_chart(valuesFrom=sources, secretRef="login")], objects, flux=FLUX_2_7)
    assert output.one("HelmRelease", "c1-a")["spec"]["valuesFrom"] == [sources[0] | {"name": "c1-values"}]
    assert output.one("HelmRepository", "c1-a")["spec"]["secretRef"] == {"name": "login"}
    assert {"Secret/login", "Secret/c1-values"} <= set(names(output.folders["management"]))
    assert not output.messages("warning")
    crd_apiserver.validate([output.one("HelmRelease", "c1-a")])


def test_a_secret_that_the_manager_could_not_read_is_reported():
    objects = [cluster(), make("v1", "Secret", "login", "kube-system")]
    warnings = planned("flux", [with_chart(secretRef="login")], objects).messages("warning")
    assert "namespace fleet of the management cluster, where Secret/kube-system/login does not go" in warnings


def test_the_helm_provider_logs_in_to_a_registry(crd_apiserver):
    login = make("v1", "Secret", "login", "fleet", type="kubernetes.io/dockerconfigjson")
    output = planned("caaph", [with_chart(secretRef="login"), {"name": "old", "state": "absent"}], [cluster(), login])
    proxy = output.one("HelmChartProxy", "c1-a")
    assert proxy["spec"]["credentials"] == {
        "secret": {"name": "login", "namespace": "fleet"},
        "key": ".dockerconfigjson",
    }
    crd_apiserver.validate([proxy, output.one("HelmChartProxy", "c1-old")])


@pytest.mark.parametrize(
    ("backend", "declared", "message"),
    [
        ("argo", with_chart(valuesFrom=[{"kind": "Secret", "name": "v"}]), "valuesFrom; use the backend flux,"),
        ("caaph", with_chart(valuesFrom=[{"kind": "Secret", "name": "v"}]), "valuesFrom; use the backend flux,"),
        ("argo", with_chart(secretRef="login"), "secretRef; use the backend flux or caaph,"),
        ("caaph", with_chart(secretRef="login", repository="https://a.example.com"), "only to OCI registries"),
        ("crs", {"name": "a", "state": "absent"}, "cannot uninstall an addon"),
    ],
)
def test_a_backend_refuses_what_it_cannot_do(backend, declared, message):
    assert message in planned(backend, [declared]).errors


def test_flux_settings_are_merged_and_the_gates_keep_their_timeout(crd_apiserver):
    settings = {
        "kustomization": {"serviceAccountName": "addons", "timeout": "9m"},
        "helmRelease": {"timeout": "20m", "install": {"crds": "Skip"}, "chart": {"spec": {"interval": "1h"}}},
    }
    addons = [chart("a", upgrade="before"), {"name": "old", "state": "absent"}]
    output = planned("flux", addons, flux=FLUX_2_7 | settings)
    specs = {obj["metadata"]["name"]: obj["spec"] for obj in output.folders["management"]}
    assert {spec["serviceAccountName"] for spec in specs.values()} == {"addons"}
    assert (specs["c1-a"]["timeout"], specs["c1-gate-api"]["timeout"]) == ("9m", "30s")
    release = output.one("HelmRelease", "c1-a")
    assert (release["spec"]["timeout"], release["spec"]["chart"]["spec"]["version"]) == ("20m", "1.0.0")
    assert set(release["spec"]["install"]) == {"createNamespace", "strategy", "crds"}
    crd_apiserver.validate([*output.folders["management"], release])


def test_argo_settings_are_merged_and_sync_options_add_up(crd_apiserver):
    settings = {"revisionHistoryLimit": 3, "syncPolicy": {"syncOptions": ["Validate=false"], "retry": {"limit": 20}}}
    output = planned("argo", [chart("a"), {"name": "old", "state": "absent"}], argo={"application": settings})
    policy = output.one("Application", "c1-a")["spec"]["syncPolicy"]
    assert policy["syncOptions"] == ["ServerSideApply=true", "CreateNamespace=true", "Validate=false"]
    assert (policy["retry"]["limit"], policy["retry"]["backoff"]["factor"]) == (20, 2)
    assert (
        "PrunePropagationPolicy=background"
        in output.one("Application", "c1-cluster")["spec"]["syncPolicy"]["syncOptions"]
    )
    crd_apiserver.validate(output.folders["management"])


@pytest.mark.parametrize(
    ("section", "settings", "field"),
    [
        ("flux.kustomization", {"dependsOn": []}, "dependsOn"),
        ("flux.kustomization", {"wait": False}, "wait"),
        ("flux.kustomization", {"patches": None}, "patches"),
        ("flux.helmRelease", {"upgrade": {"disableWait": True}}, "upgrade.disableWait"),
        ("flux.helmRelease", {"chart": None}, "chart"),
        ("argo.application", {"source": {"kustomize": {}}}, "source"),
        ("argo.application", {"syncPolicy": {"automated": None}}, "syncPolicy.automated"),
        ("argo.application", {"syncPolicy": {"syncOptions": ["Delete=false"]}}, "syncPolicy.syncOptions[0]"),
    ],
)
def test_a_setting_that_would_undo_the_plan_is_refused(section, settings, field):
    backend, key = section.split(".")
    (error,) = planned(backend, [chart("a")], **{backend: {key: settings}}).errors.splitlines()
    assert f"spec.{section}.{field}: " in error


def test_an_old_flux_is_warned_of_until_the_advice_is_followed():
    assert "before Flux 2.7, a slow rollout of a is unsafe" in planned("flux", [chart("a")]).messages("warning")
    for settings in FLUX_2_7, {"version": "v2.10.1"}, {"version": "2.5", "helmRelease": {"timeout": "1h"}}:
        assert not planned("flux", [chart("a")], flux=settings).messages("warning")
    assert not planned("flux", [addon("a")]).messages("warning")
    assert "need Flux 2.5 or later" in planned("flux", [chart("a")], flux={"version": "2.4"}).errors


def remote_release():
    spec = {
        "kubeConfig": {"secretRef": {"name": "c1-kubeconfig"}},
        "chart": {"spec": {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "private"}}},
        "valuesFrom": [{"kind": "ConfigMap", "name": "values"}],
    }
    ours = {"namespace": "fleet", "labels": {"addon": "a"}}
    return [
        make("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec=spec, **ours),
        make("source.toolkit.fluxcd.io/v1", "HelmRepository", "private", spec={"secretRef": {"name": "login"}}, **ours),
        make("v1", "Secret", "login", **ours),
        make("v1", "ConfigMap", "values", **ours),
    ]


def test_a_release_with_its_own_kubeconfig_stays_on_the_management_cluster_with_what_it_reads():
    alone = planned("flux", [addon("a")], [cluster(), *remote_release()])
    assert "kubeConfig" not in alone.one("Kustomization", "c1-a")["spec"]
    assert names(alone.folders["addons/a"]) == names(remote_release())

    objects = [cluster(), *remote_release(), payload("a"), payload("b")]
    mixed = planned("flux", [addon("a"), addon("b", "a")], objects)
    assert (names(mixed.folders["addons/a"]), names(mixed.folders["releases/a"])) == (
        ["ConfigMap/a"],
        names(objects[1:5]),
    )
    assert waits(mixed, "c1-b") == ["c1-gate-api", "c1-a", "c1-a.releases"]
    gone = planned("flux", [{"name": "a", "state": "absent"}], [cluster()], previous=mixed)
    assert ["kubeConfig" in gone.one("Kustomization", name)["spec"] for name in ("c1-a", "c1-a.releases")] == [
        True,
        False,
    ]
    assert gone.folders["addons/a"] == gone.folders["releases/a"] == []

    assert "server" in planned("argo", [addon("a")], objects).one("Application", "c1-a.releases")["spec"]["destination"]
    assert "HelmRelease/web" in names(planned("crs", [addon("a")], objects).objects)


def test_flux_says_when_it_cannot_tell_what_an_absent_addon_was():
    assert "a chart would stay installed" in planned("flux", [{"name": "a", "state": "absent"}]).messages("warning")
    output = planned("flux", [chart("a", state="absent")])
    assert "kubeConfig" not in output.one("Kustomization", "c1-a")["spec"]
    assert not output.messages("warning")
    assert (
        "a is absent, so b cannot depend on it" in planned("flux", [chart("a", state="absent"), chart("b", "a")]).errors
    )


@pytest.mark.parametrize(
    ("backend", "change", "is_reinstalled"),
    [
        ("caaph", {"repository": "https://mirror.example.com"}, True),
        ("caaph", {"version": "2.0.0"}, False),
        ("flux", {"repository": "https://mirror.example.com"}, False),
        ("flux", {"namespace": "other"}, True),
    ],
)
def test_a_change_that_reinstalls_a_release_is_reported(backend, change, is_reinstalled):
    output = planned(backend, [with_chart(**change)], previous=planned(backend, [with_chart()]))
    assert ("uninstalled and installed again" in output.messages("warning")) is is_reinstalled


def test_a_resource_set_says_what_it_leaves_behind():
    subjects = [{"kind": "User", "name": "vendor"}]
    binding = make("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "v", labels={"addon": "a"}, subjects=subjects)
    earlier = planned("crs", [addon("a")], [cluster(), payload("a"), binding])
    warning = planned("crs", [addon("a")], previous=earlier).messages("warning")
    assert "ClusterRoleBinding/v stay on the cluster, and the bindings v go on granting" in warning
    grants = {"name": "a", "select": {"kind": "ClusterRoleBinding"}}
    assert "an empty addon revokes nothing" in planned("crs", [grants], [cluster()]).errors


def test_argo_puts_after_the_cluster_what_waits_for_it_at_any_remove():
    def wave(output, kind, name):
        return output.one(kind, name)["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave")

    issuer = make("cert-manager.io/v1", "Issuer", "ca", "fleet", spec={"ca": {"secretName": "c1-ca"}})
    client = make("cert-manager.io/v1", "Certificate", "client", "fleet", spec={"issuerRef": {"name": "ca"}})
    cloud = make("external-secrets.io/v1", "ExternalSecret", "cloud", "fleet", spec={"data": [{"key": "cloud"}]})
    output = planned("argo", [chart("a")], [cluster(), issuer, client, cloud])
    assert [wave(output, obj["kind"], obj["metadata"]["name"]) for obj in (issuer, client, cloud)] == [
        "2001",
        "2001",
        None,
    ]
    for stated, is_refused in ("-1", True), ("2001", False):
        issuer["metadata"]["annotations"] = {"argocd.argoproj.io/sync-wave": stated}
        assert ("or set 2001" in planned("argo", [chart("a")], [cluster(), issuer]).errors) is is_refused


def test_a_field_that_the_spec_does_not_have_is_reported():
    output = planned("flux", [addon("a")], flux={"kustomization": {"serviceAccount": "addons"}})
    assert "spec.flux.kustomization.serviceAccount: krmkit does not know this field" in output.messages("warning")


def test_a_source_in_another_namespace_is_reported():
    objects = [cluster(), payload("a"), make("source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", "flux-system")]
    assert "set source.namespace to flux-system" in planned("flux", [addon("a")], objects).messages("warning")
    source = {"name": "fleet", "namespace": "flux-system"}
    assert not planned("flux", [addon("a")], objects, source=source).messages("warning")


def test_a_chart_cannot_take_its_values_from_a_moved_credential():
    addons, objects, spec = cloud(addons=[with_chart(valuesFrom=[{"kind": "Secret", "name": "cloud"}])])
    assert "chart.valuesFrom[0]: a chart's values reach the workload" in planned("flux", addons, objects, **spec).errors


def test_templates_in_the_managers_own_fields_are_filled_in():
    own = {"serviceAccountName": "{cluster}-addons", "postBuild": {"substitute": {"name": "${cluster}"}}}
    settings = FLUX_2_7 | {"kustomization": own, "helmRelease": {"serviceAccountName": "{cluster.name}-charts"}}
    output = planned("flux", [chart("a")], flux=settings)
    assert output.one("HelmRelease", "c1-a")["spec"]["serviceAccountName"] == "c1-charts"
    spec = output.one("Kustomization", "c1-a")["spec"]
    assert (spec["serviceAccountName"], spec["postBuild"]) == ("c1-addons", own["postBuild"])
    output = planned("argo", [chart("a")], argo={"application": {"info": [{"name": "for", "value": "{cluster}"}]}})
    assert output.one("Application", "c1-a")["spec"]["info"] == [{"name": "for", "value": "c1"}]
    errors = planned("flux", [chart("a")], flux={"kustomization": {"serviceAccountName": "{cluster.nope}"}}).errors
    assert "spec.flux.kustomization.serviceAccountName" in errors


def test_a_template_that_is_no_string_value_is_reported():
    output = planned("flux", [with_chart(clusterValues={"peers": {"{cluster}": 1}})], flux=FLUX_2_7)
    assert "a template in a key is not filled in" in output.messages("warning")
    assert not planned("flux", [with_chart(clusterValues={"peers": {"c1": 1}})], flux=FLUX_2_7).messages("warning")
    unquoted = {"kustomization": {"serviceAccountName": {"cluster": None}}}
    assert "without quotes this template is a map; quote it" in planned("flux", [addon("a")], flux=unquoted).errors


def test_a_proxy_that_becomes_absent_or_returns_is_no_reinstall():
    present = planned("caaph", [chart("a")])
    absent = planned("caaph", [chart("a", state="absent")], previous=present)
    assert absent.messages("warning") == planned("caaph", [chart("a")], previous=absent).messages("warning") == ""


def test_a_cluster_that_an_addon_no_longer_selects_is_told_to_use_an_override():
    before = planned("flux", [chart("a")], flux=FLUX_2_7)
    dropped = planned("flux", [chart("a", clusterSelector="env=staging")], previous=before, flux=FLUX_2_7)
    assert "with an override for it that has state: absent" in dropped.messages("warning")
    overrides = [{"clusterSelector": "env!=staging", "state": "absent"}]
    advised = planned("flux", [chart("a", overrides=overrides)], previous=before, flux=FLUX_2_7)
    assert (advised.messages("warning"), advised.folders["addons/a"]) == ("", [])


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize("backend", ["flux", "caaph", "argo"])
def test_two_addons_cannot_be_one_helm_release(backend, state):
    def errors(release):
        return planned(backend, [chart("a", state=state), with_chart(releaseName=release) | {"name": "b"}]).errors

    assert ("a and b are both the Helm release kube-system/a" in errors("a")) is (backend != "argo")
    assert not errors("b")
