"""What each backend emits."""

import base64
from pathlib import Path

import pytest
import yaml

from krm_sdk import KubeObject, ResourceList, Selector, dump_objects, parse_objects, run
from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.plan_addons import EXAMPLE
from tests.plan_addons.harness import (
    NEW,
    OLD,
    addon,
    chart,
    cluster,
    config,
    kubeadm_cluster,
    kyma,
    labelled,
    make,
    payload,
    planned,
    run_steps,
    stream,
)
from tests.plan_addons.model.cluster_api import held_by
from tests.plan_addons.placement.harness import TOKEN, Driver, upstream_text
from tests.rigs import sops, tools
from tests.rigs.upstream import upstream

ORDERED = [addon("cni", upgrade="before"), addon("dns", "cni", upgrade="after")]


def waits(output, name):
    return [each["name"] for each in output.one("Kustomization", name)["spec"].get("dependsOn", [])]


def names(objects):
    return [f"{obj['kind']}/{obj['metadata']['name']}" for obj in objects]


@golden_cases(Path(__file__).parents[2] / "testdata" / "plan-addons")
def test_golden_and_idempotent(case, snapshot):
    output = assert_golden(as_function, case, snapshot)
    assert output.failed == (case.name == "refused")
    assert dump_objects(run(as_function, output).items) == dump_objects(output.items)


def test_the_example_in_the_help_works():
    output = run_steps([yaml.safe_load(EXAMPLE)], [cluster(), payload("cni"), payload("dns")])
    assert waits(output, "c1-dns") == ["c1-gate-api", "c1-gate-version", "c1-cni"]


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_a_second_run_on_the_folders_changes_nothing(backend):
    first = planned(backend, ORDERED, upgradingFrom=OLD)
    assert planned(backend, ORDERED, first.resources.items, upgradingFrom=OLD).files == first.files


def test_the_cluster_waits_for_an_addon_only_during_an_upgrade():
    new = planned("flux", ORDERED)
    assert waits(new, "c1-cluster") == []
    assert "upgrade: before is inactive for cni" in new.messages("info")
    assert waits(planned("flux", ORDERED, upgradingFrom=OLD), "c1-cluster") == ["c1-cni"]


def test_upgrading_from_may_be_an_annotation_on_the_cluster():
    objects = [cluster(annotations={"krmkit.dev/upgrading-from": "1.33.4"}), payload("cni"), payload("dns")]
    assert waits(planned("flux", ORDERED, objects), "c1-cluster") == ["c1-cni"]


@pytest.mark.parametrize("version", [NEW, NEW.removeprefix("v")])
def test_upgrading_from_the_current_version_is_no_upgrade(version):
    output = planned("flux", ORDERED, upgradingFrom=version)
    assert waits(output, "c1-cluster") == []
    assert "does nothing; remove it" in output.messages("warning")


@pytest.mark.parametrize(
    ("backend", "changed"),
    [
        ("flux", {"addons/cni/configmap_kube-system_cni.yaml"}),
        ("argo", {"addons/cni/configmap_kube-system_cni.yaml", "management/application_argocd_c1-cni.yaml"}),
    ],
)
def test_changing_one_addon_changes_only_its_own_files(backend, changed):
    old, new = (planned(backend, ORDERED, [cluster(), payload("cni", r), payload("dns")]).files for r in "12")
    assert {path for path in old | new if old.get(path) != new.get(path)} == changed


def test_changing_one_addon_changes_only_its_own_chunk_or_proxy():
    def changes(old, new):
        return names(obj for obj in new.objects if obj not in old.objects)

    sets = [planned("crs", [addon("a"), addon("b")], [cluster(), payload("a", r), payload("b")]) for r in "12"]
    assert changes(*sets) == ["ConfigMap/c1-a.1"]
    proxies = [planned("caaph", [chart("a", version=version), chart("b")]) for version in ("1.0.0", "1.0.1")]
    assert changes(*proxies) == ["HelmChartProxy/c1-a"]


@pytest.mark.parametrize(
    ("objects", "spec", "name", "namespace", "secret"),
    [
        ([cluster()], {}, "c1-a", "fleet", {"name": "c1-kubeconfig", "key": "value"}),
        (kyma(), {}, "r1-a", "kcp-system", {"name": "kubeconfig-r1", "key": "config"}),
        (kyma()[1:], {}, "r1-a", "kcp-system", {"name": "kubeconfig-r1", "key": "config"}),
        ([cluster()], {"kubeconfig": {"name": "mine"}}, "c1-a", "fleet", {"name": "mine", "key": "value"}),
        (
            [],
            {"cluster": "edge", "kubeconfig": {"name": "mine", "key": "k", "namespace": "ops"}},
            "edge-a",
            "ops",
            {"name": "mine", "key": "k"},
        ),
    ],
)
def test_flux_objects_live_beside_the_kubeconfig(objects, spec, name, namespace, secret):
    found = planned("flux", [addon("a")], [*objects, payload("a")], **spec).one("Kustomization", name)
    assert (found["metadata"]["namespace"], found["spec"]["kubeConfig"]) == (namespace, {"secretRef": secret})


def test_the_cluster_folder_holds_all_that_the_upstream_cluster_refers_to():
    definition = parse_objects(upstream("corpus/clusters/capi-v1beta2.yaml").read_text())
    key = make("v1", "Secret", "sops-key", "default")
    output = planned("argo", ORDERED, [*definition, key, payload("cni"), payload("dns")])
    assert sorted(names(output.folders["cluster"])) == sorted(f"{item.kind}/{item.name}" for item in definition)
    assert "Secret/sops-key" in names(output.folders["management"])
    ignored = [item.annotation("argocd.argoproj.io/ignore-healthcheck") for item in output.items]
    assert ignored.count("true") == len(definition) - 2
    options = [item.annotation("argocd.argoproj.io/sync-options") for item in output.items]
    assert options.count("Delete=false") == len(definition) - 1


def test_dropping_a_plan_from_the_repository_deletes_no_cluster():
    assert planned("flux", ORDERED).one("Kustomization", "c1-cluster")["spec"]["deletionPolicy"] == "Orphan"
    annotations = planned("argo", ORDERED).one("Application", "c1-cluster")["metadata"]["annotations"]
    assert annotations["argocd.argoproj.io/sync-options"] == "Prune=false"


def test_argo_says_where_waves_do_more_than_was_declared():
    chains = [addon("crds"), addon("cni", "crds"), addon("certs"), addon("issuers", "certs")]
    assert "waves make cni wait for certs too" in planned("argo", chains).messages("warning")


def test_two_moved_addons_can_share_a_credential():
    addons, objects, spec = cloud()
    objects += labelled(upstream_text("ebs").replace("aws-secret", "cloud"), "ebs")
    objects[objects.index(Driver().secret)]["stringData"] |= {"key_id": TOKEN, "access_key": TOKEN}
    output = planned("flux", [*addons, addon("ebs", placement="management", credentials=["cloud"])], objects, **spec)
    folders = {path.rpartition("/")[0] for path, text in output.files.items() if TOKEN in text}
    assert folders == {"controllers/cloud", "controllers/ebs"}


def test_what_no_addon_selects_goes_to_management_with_a_warning_if_it_looks_lost():
    lost = make("apps/v1", "Deployment", "proxy", "kube-system")
    output = planned("flux", [addon("a")], [cluster(), payload("a"), lost, make("v1", "Namespace", "fleet")])
    assert names(output.folders["management"])[:2] == ["Deployment/proxy", "Namespace/fleet"]
    warning = "no addon selects Deployment/kube-system/proxy, so they go to the management cluster"
    assert warning in output.messages("warning")
    assert warning in planned("caaph", [chart("a")], [cluster(), lost]).messages("warning")


def test_a_secret_left_behind_in_an_addons_namespace_looks_lost_too():
    lost, kept = make("v1", "Secret", "lost", "kube-system"), make("v1", "Secret", "kept", "fleet")
    output = planned("flux", [addon("a")], [cluster(), payload("a"), lost, kept])
    assert "no addon selects Secret/kube-system/lost, so" in output.messages("warning")


@pytest.mark.parametrize(
    ("select", "wanted"),
    [
        ({"name": ["b", "a", "b"]}, "a b"),
        ({"kind": ["Secret", "ConfigMap"], "namespace": "kube-system"}, "a s b"),
        ({"group": "", "labels": {"addon": "b"}}, "s b"),
        ({"apiVersion": "v1", "labels": {"addon": "b", "tier": "1"}}, "s"),
        ({"annotations": {"note": "x"}}, "s"),
    ],
)
def test_a_selection_fits_every_field_and_keeps_the_lists_order(select, wanted):
    secret = make("v1", "Secret", "s", "kube-system", labels={"addon": "b", "tier": "1"}, annotations={"note": "x"})
    output = planned("flux", [{"name": "x", "select": select}], [cluster(), payload("a"), secret, payload("b")])
    assert [obj["metadata"]["name"] for obj in output.folders["addons/x"]] == wanted.split()


def test_an_addon_is_compared_only_with_the_items_that_may_be_its_own(monkeypatch):
    compared, matches = [], Selector.matches
    monkeypatch.setattr(Selector, "matches", lambda self, item: compared.append(item) or matches(self, item))
    assert not planned("crs", [addon(f"a{n}") for n in range(20)]).errors
    assert len(compared) == 20


def test_a_workload_clusters_administrators_never_land_in_the_management_folder():
    admins = make("krmkit.dev/v1", "ExpandAdmins", "admins", spec={"administrators": ["a@example.com"]})
    output = run_steps([admins, config("flux", [addon("a")])], [cluster(), payload("a")])
    assert "which an earlier step made" in output.errors
    emitted = run_steps([admins, config("flux", [addon("a")], emit="a")], [cluster(), payload("a")], to_folder=False)
    assert "which an earlier step made" in emitted.errors


def test_emit_picks_the_management_objects_or_one_folder():
    def emitted(**spec):
        objects = [cluster(), payload("cni"), make("v1", "Namespace", "fleet")]
        return planned("flux", [addon("cni")], objects, to_folder=False, **spec)

    management = ["Namespace/fleet", "Kustomization/c1-cluster", "Kustomization/c1-gate-api", "Kustomization/c1-cni"]
    assert names(emitted().objects) == names(emitted(emit="management").objects) == management
    assert "they need the folders cluster, gates/api, addons/cni" in emitted().messages("warning")
    assert not emitted(emit="management").messages("warning")
    assert names(emitted(emit="cni").objects) == names(emitted(emit="addons/cni").objects) == ["ConfigMap/cni"]
    assert names(emitted(emit="cluster").objects) == ["Cluster/c1"]
    assert "choose one of management, cluster, gates/api, addons/cni" in emitted(emit="dns").errors


def test_awkward_names_get_files_of_their_own_inside_the_folder():
    roles = [
        make("rbac.authorization.k8s.io/v1", "ClusterRole", name, labels={"addon": "a"})
        for name in ("system:a", "System_a", "../../a")
    ]
    paths = [path for path in planned("flux", [addon("a")], [cluster(), *roles]).files if "clusterrole" in path]
    assert [path.removeprefix("addons/a/clusterrole_") for path in paths] == [
        "system_a.yaml",
        "system_a_2.yaml",
        ".._.._a.yaml",
    ]


def test_a_cluster_without_a_topology_gets_the_label_that_selects_it():
    output = planned("crs", [addon("a")], [*kubeadm_cluster(), payload("a")])
    selector = output.one("ClusterResourceSet", "c1-a")["spec"]["clusterSelector"]
    assert selector == {"matchLabels": output.one("Cluster", "c1")["metadata"]["labels"]}


def test_manifests_and_charts_can_go_through_two_cluster_api_steps():
    steps = [config("crs", [addon("a")], name="manifests"), config("caaph", [chart("b")], name="charts")]
    output = run_steps(steps, [cluster(), payload("a")])
    assert names(output.objects) == ["Cluster/c1", "ClusterResourceSet/c1-a", "ConfigMap/c1-a.1", "HelmChartProxy/c1-b"]
    assert run_steps(steps, output.resources.items).objects == output.objects


def test_a_resource_set_puts_namespaces_first_and_secrets_in_a_secret():
    secret = KubeObject(make("v1", "Secret", "s", "x", labels={"addon": "a"}, stringData={"k": "hunter2"}))
    decrypted = KubeObject(payload("a", name="decrypted", password="hunter2"))
    decrypted.sensitive = True
    space = make("v1", "Namespace", "x", labels={"addon": "a"})
    output = planned("crs", [addon("a")], [cluster(), payload("a"), secret, decrypted, space])
    holders = [output.one(**each) for each in output.one("ClusterResourceSet", "c1-a")["spec"]["resources"]]
    assert [(obj["kind"], names(held_by(obj))) for obj in holders] == [
        ("ConfigMap", ["Namespace/x"]),
        ("Secret", ["Secret/s", "ConfigMap/decrypted"]),
        ("ConfigMap", ["ConfigMap/a"]),
    ]
    assert holders[1]["type"] == "addons.cluster.x-k8s.io/resource-set"
    assert [item.name for item in output.items if item.sensitive] == ["c1-a.2"]


def test_a_resource_set_has_limits():
    def sized(*sizes):
        items = [KubeObject(payload("a", name=f"n{n}", text="x" * size)) for n, size in enumerate(sizes)]
        return planned("crs", [addon("a")], [cluster(), *items])

    assert "--server-side" in sized(300_000).messages("warning")
    assert "over the 1 MiB" in sized(1_100_000).errors
    assert "needs 101 ConfigMaps" in sized(*[100_001] * 101).errors


def test_chart_values_stay_text_in_a_go_template(tmp_path):
    values = {"alert": "{{ $labels.pod }} is {{{down}}}", "on": "yes"}
    proxy = planned("caaph", [chart("a", values=values)]).one("HelmChartProxy", "c1-a")
    # Helm runs the same template engine.
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: t, version: 1.0.0}")
    (tmp_path / "templates/values.yaml").write_text(proxy["spec"]["valuesTemplate"])
    assert yaml.safe_load(tools.run("helm", "template", tmp_path).stdout) == values


@pytest.mark.parametrize("backend", ["flux", "argo", "caaph"])
def test_chart_values_inherit_the_networks_from_a_later_step(backend):
    definition = cluster()
    definition["spec"]["clusterNetwork"] = {"pods": {"cidrBlocks": ["10.32.0.0/14"]}}
    flannel = chart("flannel", values={"podCidr": "10.244.0.0/16"})
    output = run_steps([config(backend, [flannel]), make("krmkit.dev/v1", "InjectCIDRs", "cidrs")], [definition])
    (release,) = [obj for obj in output.objects if "podCidr" in str(obj)]
    assert "10.32.0.0/14" in str(release)


def secret_text():
    return stream([make("v1", "Secret", "s", "kube-system", labels={"addon": "a"}, stringData={"k": "hunter2"})])


def test_flux_gets_an_encrypted_secret_that_it_can_still_decrypt(age_key):
    encrypted = KubeObject.parse(sops.encrypt(secret_text(), age_key, flags=sops.SECRET_DATA_ONLY))
    objects = [cluster(), encrypted, payload("b")]
    output = planned("flux", [addon("a"), addon("b")], objects, flux={"decryptionSecret": "keys"})
    assert output.one("Kustomization", "c1-a")["spec"]["decryption"] == {
        "provider": "sops",
        "secretRef": {"name": "keys"},
    }
    assert "decryption" not in output.one("Kustomization", "c1-b")["spec"]
    copy = output.files["addons/a/secret_kube-system_s.yaml"]
    assert "hunter2" not in copy
    # As Flux does.
    assert "k: hunter2" in sops.decrypt(copy, age_key, flags=["--ignore-mac"]).stdout
    assert "controller's own keys" in planned("flux", [addon("a")], objects).messages("warning")


def test_a_resource_set_cannot_take_what_is_encrypted(age_key):
    whole = KubeObject.parse(sops.encrypt(secret_text(), age_key, flags=sops.SECRET_DATA_ONLY))
    file = base64.b64encode(sops.encrypt("k: hunter2\n", age_key).encode()).decode()
    holder = make("v1", "Secret", "file", "kube-system", labels={"addon": "a"}, data={"f.yaml": file})
    errors = planned("crs", [addon("a")], [cluster(), whole, holder]).errors
    assert errors.count("cannot decrypt it; use the backend flux or argo") == 2


def test_flux_cannot_take_encrypted_metadata_or_values_without_a_key(age_key):
    whole = KubeObject.parse(sops.encrypt(secret_text(), age_key))
    assert "is encrypted" in planned("flux", [addon("b")], [cluster(), payload("b"), whole]).errors
    flags = ["--unencrypted-regex", "^(apiVersion|kind|name|namespace|addon)$"]
    partly = KubeObject.parse(sops.encrypt(secret_text(), age_key, flags=flags))
    assert "left in the clear" in planned("flux", [addon("a")], [cluster(), partly]).errors
    bare = make("v1", "Secret", "s", "x", labels={"addon": "a"}, stringData={"k": "ENC[AES256_GCM,data:AA==]"})
    assert "no sops block" in planned("flux", [addon("a")], [cluster(), bare]).errors


def cloud(*more, addons=(), **spec):
    driver = Driver()
    for obj in driver.objects[:-1]:
        obj["metadata"]["labels"] = {"addon": "cloud"}
    moved = addon("cloud", placement="management", credentials=["cloud"])
    spec = {"apiEndpoint": "api.example.com:6443", **spec}
    return [moved, *addons], [cluster(), *driver.objects, *more], spec


@pytest.mark.parametrize("backend", ["flux", "argo", "crs"])
def test_credentials_go_with_the_controller_and_nowhere_else(backend):
    addons, objects, spec = cloud()
    output = planned(backend, addons, objects, **spec)
    (holder,) = [item for item in output.items if TOKEN in item.to_yaml()]
    assert (holder.kind, holder.namespace) == ("Secret", "fleet")
    assert backend == "crs" or holder.path.startswith("controllers/cloud/")
    assert "https://api.example.com:6443" in dump_objects(output.items)
    assert planned(backend, addons, output.resources.items, **spec).objects == output.objects


def test_a_dependent_waits_for_both_sides_of_a_moved_addon():
    addons, objects, spec = cloud(payload("dns"), addons=[addon("dns", "cloud")])
    output = planned("flux", addons, objects, **spec)
    assert waits(output, "c1-dns") == ["c1-gate-api", "c1-cloud", "c1-cloud-controller"]
    assert "kubeConfig" not in output.one("Kustomization", "c1-cloud-controller")["spec"]


def test_another_addon_cannot_bring_a_credential_to_the_workload_cluster():
    pod = {"containers": [{"name": "c", "image": "i", "envFrom": [{"secretRef": {"name": "cloud"}}]}]}
    reader = make("v1", "Pod", "reader", "kube-system", labels={"addon": "b"}, spec=pod)
    others = [addon("b"), chart("c", values={"existingSecret": "cloud"})]
    addons, objects, spec = cloud(reader, addons=others)
    errors = planned("flux", addons, objects, **spec).errors
    assert "Pod/kube-system/reader" in errors
    assert "spec.addons[2].chart.values" in errors


def test_a_credentials_value_is_found_in_other_addons_and_in_chart_values():
    others = [addon("b"), chart("c", values={"env": [f"TOKEN={TOKEN}"]})]
    addons, objects, spec = cloud(payload("b", pasted=TOKEN), addons=others)
    first, second = planned("flux", addons, objects, **spec).errors.splitlines()
    assert "ConfigMap/kube-system/b data.pasted: it stays in the workload cluster but repeats key token" in first
    assert "spec.addons[2].chart.values: these values reach the workload cluster but repeat key token" in second
    assert TOKEN not in first + second


def test_a_credentials_value_is_found_in_whatever_else_reaches_the_workload_cluster():
    remote = {"kubeConfig": {"secretRef": {"name": "c1-kubeconfig"}}, "values": {"token": TOKEN}}
    release = make("helm.toolkit.fluxcd.io/v2", "HelmRelease", "r", "fleet", labels={"addon": "b"}, spec=remote)
    values = make("v1", "Secret", "values", "fleet", stringData={"values.yaml": f"token: {TOKEN}"})
    from_values = chart("c")
    from_values["chart"]["valuesFrom"] = [{"kind": "Secret", "name": "values"}]
    holder = make("v1", "ConfigMap", "held", "fleet", data={"a": stream([payload("pasted", token=TOKEN)])})
    resources = {"resources": [{"kind": "ConfigMap", "name": "held"}]}
    resource_set = make("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "s", "fleet", spec=resources)
    addons, objects, spec = cloud(release, values, holder, resource_set, addons=[addon("b"), from_values])
    errors = planned("flux", addons, objects, **spec).errors
    for place in ("ConfigMap/kube-system/pasted data.token", "HelmRelease/fleet/r spec.values", "Secret/fleet/values"):
        assert place in errors
    assert errors.count("repeats key token") == 3 and TOKEN not in errors


def test_a_credential_that_is_not_listed_is_kept_from_other_addons_too():
    twin = make("v1", "Secret", "cloud", "other", labels={"addon": "b"})
    addons, objects, spec = cloud(twin, addons=[addon("b")])
    del addons[0]["credentials"]
    objects[objects.index(Driver().secret)]["metadata"]["labels"] = {"addon": "cloud"}
    assert "Secret/other/cloud: credential cloud would reach" in planned("flux", addons, objects, **spec).errors


@pytest.mark.parametrize("holder", ["Cluster", "DockerCluster", "KubeadmControlPlane"])
def test_an_upgrade_with_a_moved_driver_needs_no_more_than_an_endpoint_in_the_definition(holder):
    definition = parse_objects(upstream("corpus/clusters/capi-v1beta2.yaml").read_text())
    (stating,) = [item for item in definition if item.kind == holder]
    stating.set("spec", "controlPlaneEndpoint", value={"host": "api.example.com", "port": 443})
    objects = [*definition, make("v1", "Secret", "aws-secret", "kube-system", stringData={"key_id": TOKEN})]
    objects += labelled(upstream("corpus/cni/flannel.yaml").read_text(), "cni") + labelled(upstream_text("ebs"), "csi")
    csi = addon("csi", "cni", upgrade="after", onDelete="orphan", placement="management", credentials=["aws-secret"])
    source = {"kind": "GitRepository", "name": "fleet", "path": "rendered/c1"}
    output = planned("flux", [addon("cni", upgrade="before"), csi], objects, source=source, upgradingFrom=OLD)
    assert waits(output, "my-cluster-cluster") == ["my-cluster-cni"]
    for part in ("csi", "csi-controller"):
        assert waits(output, f"my-cluster-{part}") == [f"my-cluster-{n}" for n in ("gate-api", "gate-version", "cni")]
    assert [path.rpartition("/")[0] for path, text in output.files.items() if TOKEN in text] == ["controllers/csi"]
    assert "https://api.example.com:443" in dump_objects(output.items)


def test_a_failed_run_returns_its_input():
    items = parse_objects(stream([cluster(), payload("a")]))
    step = KubeObject(config("flux", [addon("a")], emit="nope"))
    output = run(as_function, ResourceList(items, step))
    assert output.failed
    assert dump_objects(output.items) == dump_objects(items)
