"""Which cluster of a fleet gets which object, and what the clusters share."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli.samples import cluster, config_map, step, tree, write
from tests.rigs.apiserver import load_objects
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import run

FLEET = ["render", "d", "--each-cluster", "-o", "out", "--jobs", "1"]
SELECTOR = "krmkit.dev/cluster-selector"
PLANS = {
    "flux": "{backend: flux, source: {name: f, namespace: fleet}, addons: [{name: dns, select: {name: dns}}]}",
    "argo": "{backend: argo, source: {url: 'https://example.com/r'}, addons: [{name: dns, select: {name: dns}}]}",
    "crs": "{backend: crs, addons: [{name: dns, select: {name: dns}}]}",
}
DNS = config_map("dns", "  namespace: kube-system\n")
NAMESPACE = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: fleet}\n"


def manifest(kind, name, spec=None, group="infrastructure.cluster.x-k8s.io/v1beta2", **metadata):
    value = {"apiVersion": group, "kind": kind, "metadata": {"name": name, "namespace": "fleet", **metadata}}
    return f"---\n{json.dumps(value | ({} if spec is None else {'spec': spec}))}\n"


def secret(name, value="v", **metadata):
    return manifest("Secret", name, group="v1", **metadata)[:-2] + f', "stringData": {{"k": "{value}"}}}}\n'


def template(name, credential=None, machine=None, **labels):
    """As a provider writes it: no object but the Cluster has a label."""

    def to(kind, target=name):
        return {"kind": kind, "name": target}

    capi, machines = "cluster.x-k8s.io/v1beta2", to("MachineTemplate", machine or name)
    references = {"controlPlaneRef": to("KubeadmControlPlane"), "infrastructureRef": to("CloudCluster")}
    control_plane = {"version": "v1.34.1", "machineTemplate": {"infrastructureRef": machines}}
    return (
        manifest("Cluster", name, references, capi, labels=labels)
        + manifest("KubeadmControlPlane", name, control_plane, f"controlplane.{capi}")
        + manifest("CloudCluster", name, {"cloudSecretRef": {"name": credential or name}})
        + manifest("MachineTemplate", machine or name, {})
        + manifest("MachineDeployment", name, {"clusterName": name}, capi)
    )


def folders_of(root="out"):
    """For each kind and name, the folder of each copy."""
    found = {}
    for path, text in tree(root).items():
        for item in load_objects(text) if "/." not in f"/{path}" else ():
            found.setdefault(f"{item['kind']}/{item['metadata']['name']}", []).append(path.partition("/")[0])
    return found


def planned(files, backend="flux"):
    write({"dns.yaml": DNS, "ns.yaml": NAMESPACE, "krmkit.yaml": step("PlanAddons", PLANS[backend]), **files}, "d")


@settings(max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.dictionaries(st.sampled_from("abcde"), st.tuples(*[st.sampled_from([None, "x", "y"])] * 2), min_size=1),
    st.sampled_from([None, *PLANS]),
    st.integers(1, 3),
)
def test_no_object_of_one_cluster_is_in_anothers_folder(krmkit, clusters, backend, shards):
    users = {}
    for name, (credential, machine) in clusters.items():
        own = [f"{kind}/{name}" for kind in ("Cluster", "KubeadmControlPlane", "CloudCluster", "MachineDeployment")]
        for part in (*own, f"Secret/{credential or name}", f"MachineTemplate/{machine or name}"):
            users.setdefault(part, []).append(name)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = {f"{name}.yaml": template(name, *uses) + secret(uses[0] or name) for name, uses in clusters.items()}
        planned(files | ({} if backend else {"krmkit.yaml": step("DecryptSops")}), backend or "flux")
        assert krmkit(*FLEET).status == 0
        found = folders_of()
        for part, names in users.items():
            is_shared = backend and (len(names) > 1 or part in ("Secret/x", "Secret/y"))
            assert found[part] == (["_shared"] if is_shared else sorted(names)), part
        assert found["Namespace/fleet"] == (["_shared"] if backend else sorted(clusters))
        for shard in range(1, shards + 1):
            assert krmkit(*FLEET, "-o", f"shard{shard}", "--shard", f"{shard}/{shards}").status == 0
            assert tree(f"shard{shard}").items() <= tree("out").items()
            assert tree(f"shard{shard}/_shared") == tree("out/_shared")


@pytest.mark.parametrize(
    ("spec", "part"),
    [
        ({"topology": {"variables": [{"name": "credsSecretName", "value": "x"}]}}, secret("x")),
        ({"topology": {"classRef": {"name": "x"}}}, manifest("ClusterClass", "x", {}, "cluster.x-k8s.io/v1beta2")),
        ({"roleConfigRef": {"name": "x"}}, manifest("RoleConfig", "x", {})),
        ({}, manifest("ClusterResourceSet", "x", {"clusterSelector": {"matchLabels": {"cni": "a"}}})),
        ({}, secret("a-ca")),
    ],
)
def test_other_ways_of_belonging_to_a_cluster(krmkit, spec, part):
    first = manifest("Cluster", "a", spec, "cluster.x-k8s.io/v1beta2", labels={"cni": "a"})
    write({"d/all.yaml": first + template("b"), "d/part.yaml": part})
    assert krmkit(*FLEET).status == 0
    assert [name for name in tree("out") if "part" in name] == ["a/part.yaml"]


def test_what_looks_like_a_clusters_own_but_is_not_referred_to_gets_a_warning(krmkit):
    mistyped = template("a").replace('Plane", "name": "a"', 'Plane", "name": "aa"')
    write({"d/a.yaml": mistyped + secret("x"), "d/b.yaml": template("b"), "d/addon.yaml": secret("y")})
    warned = re.findall(r"(\S+): no cluster refers to this", krmkit(*FLEET).err)
    assert warned == ["KubeadmControlPlane/fleet/a", "Secret/fleet/x"]
    write({"d/a.yaml": template("a") + secret("x", labels={"krmkit.dev/cluster": "a"})})
    assert "no cluster refers" not in krmkit(*FLEET).err


def test_a_cluster_with_no_namespace_does_not_own_an_addons_secret(krmkit):
    clusters = cluster("a") + "  tokenSecretRef: {name: x}\n" + cluster("b")
    write({"d/all.yaml": clusters, "d/s.yaml": secret("x", namespace="kube-system")})
    krmkit(*FLEET)
    assert folders_of()["Secret/x"] == ["a", "b"]


@pytest.mark.parametrize("tied", [False, True])
def test_two_definitions_that_differ_are_an_error_that_names_both_files(krmkit, tied):
    def files(*names):
        labels = [{"krmkit.dev/cluster": cluster} if tied else {} for cluster in "ab"]
        both = zip("ab", names, labels, strict=True)
        return {f"{c}.yaml": template(c, name) + secret(name, f"of-{c}", labels=label) for c, name, label in both}

    planned(files("cloud", "cloud"))
    done = krmkit(*FLEET)
    assert re.search(r"Secret/fleet/cloud: d/a.yaml defines this object differently.*\(d/b.yaml", done.err)
    assert (done.status, "of-" in done.err) == (1, False)
    planned(files("cloud", "renamed"))
    assert krmkit(*FLEET).status == 0


def test_a_shared_object_that_a_step_makes_differ_is_an_error(krmkit):
    target = "{select: {name: note}, fieldPath: data.a, template: '{cluster}'}"
    inject = step("InjectCIDRs", f"{{pods: [10.0.0.0/16], targets: [{target}]}}")
    note = config_map("note") + "data: {a: b}\n"
    planned({"a.yaml": template("a") + template("b"), "note.yaml": note})
    write({"d/krmkit.yaml": inject + step("PlanAddons", PLANS["flux"])})
    assert "a and b share this object on the management cluster, but need it to differ" in krmkit(*FLEET).err
    write({"d/krmkit.yaml": inject + step("PlanAddons", PLANS["flux"].replace("name: dns}}", "name: [dns, note]}}"))})
    assert krmkit(*FLEET).status == 0


def test_an_encrypted_secret_that_argo_cds_clusters_share_is_delivered_once(krmkit, age_key):
    plain = "apiVersion: v1\nkind: Secret\nmetadata: {name: x, namespace: fleet}\nstringData: {k: hunter2}\n"
    encrypted = encrypt(plain, age_key, flags=SECRET_DATA_ONLY)
    planned({"a.yaml": template("a", "x") + template("b", "x"), "x.yaml": encrypted}, "argo")
    assert krmkit(*FLEET).status == 0
    assert folders_of()["Secret/x"] == ["_shared"]
    assert "hunter2" in run("krmkit", "render", "out/_shared/secrets/management", env=age_key.env).stdout
    assert run("krmkit", "render", "out/a/secrets/management").stdout == ""


def test_clusters_of_any_shape_share_one_argocd_cm(krmkit):
    topology = {"topology": {"classRef": {"name": "x"}, "version": "v1.34.1"}}
    clusters = template("a") + manifest("Cluster", "b", topology, "cluster.x-k8s.io/v1beta2")
    plan = step("PlanAddons", PLANS["argo"].replace("name: dns,", "name: dns, upgrade: after,"))
    planned({"all.yaml": clusters, "cm.yaml": config_map("argocd-cm", "  namespace: argocd\n"), "krmkit.yaml": plan})
    assert krmkit(*FLEET).status == 0
    assert "k8s.io_KubeadmControlPlane" in tree("out")["_shared/management/configmap_argocd_argocd-cm.yaml"]


def test_a_clusters_own_credential_moves_only_when_allowed_and_never_back(krmkit):
    planned({"a.yaml": template("a", "a-token"), "x.yaml": secret("a-token")})
    krmkit(*FLEET)
    write({"d/b.yaml": template("b", "a-token")})
    before, done = tree("out"), krmkit(*FLEET)
    assert "out/a: Secret/fleet/a-token would leave this folder and be pruned" in done.err
    assert (done.status, tree("out")) == (1, before)
    assert krmkit(*FLEET, "--allow-moves").status == 0
    Path("d/b.yaml").unlink()
    assert (krmkit(*FLEET).status, folders_of()["Secret/a-token"], krmkit(*FLEET, "--check").status) == (
        0,
        ["_shared"],
        0,
    )


@pytest.mark.parametrize("backend", PLANS)
def test_a_credential_stays_put_as_clusters_come_and_go(krmkit, age_key, backend):
    plain = "apiVersion: v1\nkind: Secret\nmetadata: {name: x, namespace: fleet}\nstringData: {k: hunter2}\n"
    credential = plain if backend == "crs" else encrypt(plain, age_key, flags=SECRET_DATA_ONLY)
    plan = step("PlanAddons", PLANS[backend].replace("source: {", "source: {path: 'out/{cluster}', "))
    shared = []
    for names in ("a", "ab", "b"):
        planned({"all.yaml": "".join(template(name, "x") for name in names), "x.yaml": credential, "krmkit.yaml": plan})
        assert (krmkit(*FLEET).status, folders_of()["Secret/x"]) == (0, ["_shared"])
        shared.append(tree("out/_shared"))
    assert shared[0] == shared[1] == shared[2]
    assert ("out/_shared/secrets/management" in "".join(shared[0].values())) == (backend == "argo")
    assert krmkit(*FLEET, "--check", "--strict").status == 0


def test_a_class_and_its_templates_stay_put_as_clusters_come_and_go(krmkit):
    capi, reference = "cluster.x-k8s.io/v1beta2", {"controlPlane": {"ref": {"kind": "PlaneTemplate", "name": "x"}}}
    classes = manifest("ClusterClass", "x", reference, capi) + manifest("PlaneTemplate", "x", {})
    topology = {"topology": {"classRef": {"name": "x"}, "version": "v1.34.1"}}
    for names in ("a", "ab", "b"):
        planned({"all.yaml": "".join(manifest("Cluster", name, topology, capi) for name in names), "x.yaml": classes})
        assert krmkit(*FLEET).status == 0
        assert folders_of()["ClusterClass/x"] == folders_of()["PlaneTemplate/x"] == ["_shared"]


@pytest.mark.parametrize("has_shared", [True, False])
def test_a_credential_stays_in_the_clusters_folder_that_holds_it(krmkit, has_shared):
    planned({"all.yaml": template("a", "x") + template("b"), "x.yaml": secret("x", labels={"krmkit.dev/cluster": "a"})})
    if not has_shared:
        Path("d/ns.yaml").unlink()
    krmkit(*FLEET)
    write({"d/x.yaml": secret("x"), "d/c.yaml": template("c", "y") + secret("y")})
    assert krmkit(*FLEET).status == 0
    assert (folders_of()["Secret/x"], folders_of()["Secret/y"]) == (["a"], ["_shared" if has_shared else "c"])


def test_the_namespace_stays_put_as_clusters_come_and_go_and_is_not_dropped_unasked(krmkit):
    for names in ("a", "ab", "b"):
        planned({"all.yaml": "".join(map(template, names))})
        assert krmkit(*FLEET).status == 0
        assert folders_of()["Namespace/fleet"] == ["_shared"]
    Path("d/ns.yaml").unlink()
    assert "Namespace/fleet would leave this folder" in krmkit(*FLEET).err


def test_another_clusters_control_plane_leaves_a_released_folder_only_when_allowed(krmkit):
    write({"d/a.yaml": template("a"), "d/b.yaml": template("b")})
    foreign = template("b").split("---\n", 2)[2]
    write({".krmkit-files": "#\na/\nb/\n", "a/.krmkit-files": "#\nb.yaml\n", "a/b.yaml": foreign}, "out")
    assert "out/a: KubeadmControlPlane/fleet/b, " in krmkit(*FLEET).err
    assert krmkit(*FLEET, "--allow-moves").status == 0
    assert folders_of()["KubeadmControlPlane/b"] == ["b"]


def selected(text, selector):
    return text.replace("labels: {}", f"annotations: {{{SELECTOR}: '{selector}'}}")


def note(name, selector):
    return selected(config_map(name, "  labels: {}\n"), selector)


STAGES = template("a", env="staging") + template("b", env="prod") + template("c", env="prod")
ADMINS = step("ExpandAdmins", "{administrators: [a@example.com]}")


def test_selectors_choose_clusters_for_objects_and_steps(krmkit):
    notes = note("prod", "env=prod") + note("one", "env in (prod),krmkit.dev/cluster!=b") + note("none", "env=qa")
    write({"d/all.yaml": STAGES, "d/notes.yaml": notes, "d/krmkit.yaml": selected(ADMINS, "env!=prod")})
    done, found = krmkit(*FLEET), folders_of()
    assert (found["ConfigMap/prod"], found["ConfigMap/one"], "ConfigMap/none" in found) == (["b", "c"], ["c"], False)
    assert [folders for name, folders in found.items() if "Binding" in name] == [["a"]]
    assert re.findall(r"\[warning\] (\S+) .*matches no cluster", done.err) == ["ConfigMap/none"]


def test_a_cluster_that_no_plan_covers_gets_a_warning(krmkit):
    planned({"all.yaml": STAGES, "krmkit.yaml": selected(step("PlanAddons", PLANS["flux"]), "env=prod")})
    assert re.findall(r"(\S+): no PlanAddons step is for this cluster", krmkit(*FLEET).err) == ["Cluster/fleet/a"]


@pytest.mark.parametrize(
    ("clusters", "text", "status", "is_printed", "message"),
    [
        (template("b", env="prod"), note("x", "env=prod"), 0, True, ""),
        (template("a", env="qa"), note("x", "env=prod"), 0, False, "so the object is left out"),
        (template("a", env="qa"), selected(ADMINS, "env=prod"), 0, False, "so the step is not run"),
        ("", note("x", "env=prod"), 0, True, "no cluster is defined here"),
        ("", selected(ADMINS, "env=prod"), 1, False, "no cluster is defined here"),
        (STAGES, note("x", "env=prod"), 1, False, "use `krmkit render --each-cluster`"),
        (STAGES, config_map("x", f"  labels: {{{SELECTOR}: a}}\n"), 1, False, "did you mean the annotation"),
    ],
)
def test_outside_a_fleet_a_selector_is_never_ignored(krmkit, clusters, text, status, is_printed, message):
    is_step = "ExpandAdmins" in text
    write({"d/krmkit.yaml": clusters + (text if is_step else step("DecryptSops")), "d/x.yaml": "" if is_step else text})
    done = krmkit("render", "d")
    assert (done.status, bool(done.out), message in done.err, bool(done.err)) == (
        status,
        is_printed,
        True,
        bool(message),
    )


@pytest.fixture
def decrypted(krmkit, monkeypatch, age_key):
    """Renders a Secret with this metadata, which is among the manifests or in a step's files."""
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))

    def render(metadata, where, regex="^stringData$"):
        plain = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: x\n  namespace: fleet\n  {metadata}\n"
        spec = "{files: [../x.yaml]}" if where == "x.yaml" else "{}"
        write({where: encrypt(plain + "stringData: {k: v}\n", age_key, flags=["--encrypted-regex", regex])})
        write({"d/all.yaml": STAGES.replace('Ref": {"name": "a"}', 'Ref": {"name": "x"}')})
        write({"d/krmkit.yaml": step("DecryptSops", spec)})
        return krmkit(*FLEET, "--write-plaintext")

    return render


@pytest.mark.parametrize("where", ["x.yaml", "d/x.yaml"])
@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("labels: {krmkit.dev/cluster: a1}", "names the cluster 'a1', which is not defined"),
        ("annotations: {krmkit.dev/cluster: a}", "did you mean the label krmkit.dev/cluster?"),
        ("labels: {krmkit.dev/clutser: a}", "did you mean the label krmkit.dev/cluster?"),
        ("labels: {cluster.x-k8s.io/clusterName: a}", "did you mean the label cluster.x-k8s.io/cluster-name?"),
    ],
)
def test_a_mistyped_cluster_label_writes_nothing(decrypted, metadata, where, message):
    done = decrypted(metadata, where)
    assert (done.status, done.err.count(message), Path("out").exists()) == (1, 1, False)


@pytest.mark.parametrize("where", ["x.yaml", "d/x.yaml"])
def test_what_a_step_decrypts_goes_to_its_clusters_alone(decrypted, where):
    assert decrypted("labels: {x: z}", where).status == 0
    assert folders_of()["Secret/x"] == ["a"]
    assert decrypted(f"annotations: {{{SELECTOR}: 'env in (staging, qa)'}}", where, "^(annot|stringD)").status == 0
    assert folders_of()["Secret/x"] == ["a"]
    done = decrypted("labels: {krmkit.dev/cluster: hunter2}", where, "^(labels|stringData)$")
    assert ("which is not defined" in done.err, "hunter2" in done.err) == (True, False)


@pytest.mark.parametrize("backend", [None, "flux"])
@pytest.mark.parametrize("file", ["a/cluster.yaml", "a/old.yaml"])
def test_a_template_that_a_rollout_retires_stays_with_its_cluster(krmkit, backend, file):
    planned({"a/cluster.yaml": template("a"), "b/cluster.yaml": template("b")})
    if not backend:
        Path("d/krmkit.yaml").unlink()
    assert krmkit(*FLEET).status == 0
    files = {"a/cluster.yaml": template("a", machine="a-2")}
    write(files | {file: files.get(file, "") + manifest("MachineTemplate", "a", {})}, "d")
    assert krmkit(*FLEET).status == 0
    assert folders_of()["MachineTemplate/a"] == ["a"]


def test_a_template_of_a_class_or_of_several_files_is_not_taken_for_a_retired_one(krmkit):
    reference = {"controlPlane": {"ref": {"kind": "PlaneTemplate", "name": "x"}}}
    unused = manifest("ClusterClass", "x", reference, "cluster.x-k8s.io/v1beta2") + manifest("PlaneTemplate", "x", {})
    spare = manifest("MachineTemplate", "spare", {})
    planned({"a.yaml": template("a") + unused + spare, "b.yaml": template("b") + spare})
    assert krmkit(*FLEET).status == 0
    assert folders_of()["PlaneTemplate/x"] == folders_of()["MachineTemplate/spare"] == ["_shared"]


def test_a_label_keeps_what_a_cluster_no_longer_refers_to(krmkit):
    planned({"all.yaml": template("a", "a-x") + template("b"), "x.yaml": secret("a-x")})
    krmkit(*FLEET)
    write({"d/all.yaml": template("a") + template("b")})
    assert "if that is for a alone, label it krmkit.dev/cluster: a;" in krmkit(*FLEET).err
    write({"d/x.yaml": secret("a-x", labels={"krmkit.dev/cluster": "a"})})
    assert (krmkit(*FLEET).status, folders_of()["Secret/a-x"]) == (0, ["a"])


def test_a_cluster_can_go_while_the_credential_that_only_it_used_stays(krmkit):
    planned({"a.yaml": template("a"), "b.yaml": template("b", "x"), "x.yaml": secret("x")})
    krmkit(*FLEET)
    Path("d/b.yaml").unlink()
    assert (krmkit(*FLEET).status, folders_of()["Secret/x"], Path("out/b").exists()) == (0, ["_shared"], False)


def test_a_released_fleet_of_one_keeps_its_namespace_until_it_grows(krmkit):
    planned({"a.yaml": template("a")})
    name = "management/namespace_fleet.yaml"
    write({".krmkit-files": "#\na/\n", "a/.krmkit-files": f"#\n{name}\n", f"a/{name}": NAMESPACE}, "out")
    assert (krmkit(*FLEET).status, krmkit(*FLEET, "--check").status) == (0, 0)
    assert folders_of()["Namespace/fleet"] == ["a"]
    write({"d/b.yaml": template("b")})
    assert "out/a: Namespace/fleet would leave this folder" in krmkit(*FLEET).err


def test_a_label_or_a_reference_without_a_kind_leaves_an_object_in_management(krmkit):
    """The released version put them there, and that folder's manager would prune them."""
    identity = manifest("CloudIdentity", "x", {}, labels={"krmkit.dev/cluster": "a"})
    first = template("a").replace('"cloudSecretRef"', '"roleConfigRef"') + manifest("RoleConfig", "a", {})
    planned({"a.yaml": first + identity, "b.yaml": template("b")})
    assert krmkit(*FLEET).status == 0
    assert {"cloudidentity_fleet_x.yaml", "roleconfig_fleet_a.yaml"} <= tree("out/a/management").keys()


@pytest.mark.parametrize("backend", PLANS)
def test_a_shard_needs_another_clusters_steps_only_if_something_is_shared(krmkit, backend):
    planned({"a.yaml": template("a") + secret("a"), "b.yaml": template("b")}, backend)
    failing = selected(step("DecryptSops", "{files: [missing.yaml]}"), "krmkit.dev/cluster=b")
    write({"d/krmkit.yaml": failing + step("PlanAddons", PLANS[backend])})
    done = krmkit(*FLEET, "--shard", "1/2")
    assert (done.status, "every shard runs the steps for b, to learn what goes in _shared" in done.err) == (1, True)
    Path("d/ns.yaml").unlink()
    assert krmkit(*FLEET, "--shard", "1/2").status == 0
    write({"d/krmkit.yaml": step("PlanAddons", PLANS[backend])})
    assert krmkit(*FLEET, "-o", "whole").status == 0
    assert (tree("out/a"), Path("whole/_shared").exists()) == (tree("whole/a"), False)


def plan_of(addons, name="p", settings="", selector=None):
    annotations = f", annotations: {{{SELECTOR}: '{selector}'}}" if selector else ""
    source = "source: {name: f, namespace: fleet, path: 'out/{cluster}'}, flux: {version: '2.7'}"
    return (
        f"---\napiVersion: krmkit.dev/v1\nkind: PlanAddons\nmetadata: {{name: {name}{annotations}}}\n"
        f"spec: {{backend: flux, {source}, {settings} addons: [{addons}]}}\n"
    )


CHART = "{name: m, chart: {repository: 'https://example.com', name: m, version: 1.0.0, namespace: kube-system}}"
DEBUG = "{name: debug, select: {path: debug}}"
BINDING = (
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: admins}\n"
    "subjects: [{kind: Group, name: developers}]\n"
)
PAIR = {"a.yaml": template("a", env="staging"), "b.yaml": template("b", env="prod")}


def test_what_only_another_clusters_plan_selects_goes_nowhere(krmkit):
    plans = plan_of(f"{CHART}, {DEBUG}", "staging", selector="env=staging") + plan_of(CHART, selector="env=prod")
    write({**PAIR, "debug/b.yaml": BINDING, "krmkit.yaml": plans}, "d")
    assert krmkit(*FLEET, "--strict").status == 0
    assert folders_of()["ClusterRoleBinding/admins"] == ["a"]

    write({"d/a.yaml": template("a", env="prod"), "d/c.yaml": template("c", env="staging")})
    promoted = krmkit(*FLEET).err
    assert "a: [warning]" in promoted and "drops the addon debug" in promoted and "admins go on granting" in promoted


@pytest.mark.parametrize("labels", [{"app": "x"}, {"app": "x", "krmkit.dev/cluster": "b"}])
def test_another_clusters_plan_does_not_take_what_this_ones_chart_reads(krmkit, labels):
    reading = CHART.replace("namespace: kube-system", "namespace: kube-system, valuesFrom: [{kind: Secret, name: v}]")
    other = f"{CHART}, {{name: x, select: {{labels: {{app: x}}}}}}"
    plans = plan_of(other, "staging", selector="env=staging") + plan_of(reading, selector="env=prod")
    manifests = secret("v", labels=labels) + secret("w", labels={"app": "x"}, namespace="kube-system")
    write({**PAIR, "s.yaml": manifests, "krmkit.yaml": plans}, "d")
    assert krmkit(*FLEET).status == 0
    assert {"b", "_shared"} & set(folders_of()["Secret/v"]) and folders_of()["Secret/w"] == ["a"]


def test_an_absent_addons_manifests_never_reach_the_management_cluster(krmkit):
    write({**PAIR, "debug/b.yaml": BINDING, "krmkit.yaml": plan_of(f"{CHART}, {DEBUG}")}, "d")
    assert krmkit(*FLEET, "--strict").status == 0
    write({"d/krmkit.yaml": plan_of(f"{CHART}, {{name: debug, state: absent}}")})
    refused = krmkit(*FLEET, "--allow-moves")
    assert refused.status == 1 and "part of debug, which is absent" in refused.err
    write({"d/krmkit.yaml": plan_of(f"{CHART}, {{name: debug, state: absent, select: {{path: debug}}}}")})
    assert krmkit(*FLEET, "--strict").status == 0
    assert "ClusterRoleBinding/admins" not in folders_of()


def test_a_stray_is_warned_of_beside_charts_alone(krmkit):
    write({**PAIR, "debug/b.yaml": BINDING, "krmkit.yaml": plan_of(CHART)}, "d")
    assert "no addon selects ClusterRoleBinding/admins" in krmkit(*FLEET).err


def test_an_addon_that_becomes_a_chart_leaves_its_objects_behind(krmkit):
    write({**PAIR, "debug/b.yaml": BINDING, "krmkit.yaml": plan_of(DEBUG)}, "d")
    assert krmkit(*FLEET, "--strict").status == 0
    Path("d/debug/b.yaml").unlink()
    write({"d/krmkit.yaml": plan_of(CHART.replace("{name: m,", "{name: debug,"))})
    assert "drops addons/debug, whose objects are not pruned, and the bindings admins" in krmkit(*FLEET).err


def test_a_release_goes_to_the_cluster_whose_kubeconfig_it_uses(krmkit):
    def release(name):
        spec = {
            "kubeConfig": {"secretRef": {"name": f"{name}-kubeconfig"}},
            "chart": {"spec": {"chart": "cni", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}},
            "values": {"secretName": "b"},
        }
        return manifest("HelmRelease", f"for-{name}", spec, "helm.toolkit.fluxcd.io/v2")

    addon = release("a") + release("b") + manifest("HelmRepository", "charts", {}, "source.toolkit.fluxcd.io/v1")
    write({**PAIR, "s.yaml": secret("b"), "debug/r.yaml": addon, "krmkit.yaml": plan_of(DEBUG)}, "d")
    assert krmkit(*FLEET, "--strict").status == 0
    found = folders_of()
    names = ("HelmRelease/for-a", "HelmRelease/for-b", "HelmRepository/charts", "Secret/b")
    assert [found[name] for name in names] == [["a"], ["b"], ["_shared"], ["b"]]

    write({"d/krmkit.yaml": plan_of(DEBUG.replace("{name: debug,", "{name: debug, state: absent,"))})
    assert krmkit(*FLEET, "--strict").status == 0
    assert "HelmRelease/for-a" not in folders_of()

    # What a release for every cluster reads too stays with every cluster.
    common = release("all").replace('"kubeConfig"', '"other"')
    write({**PAIR, "r.yaml": addon.replace(release("b"), common)}, "plain")
    assert krmkit("render", "plain", "--each-cluster", "-o", "unplanned").status == 0
    assert [folders_of("unplanned")[name] for name in names[:3:2]] == [["a"], ["a", "b"]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("addons:", "kubeconfig: {name: '%s'}, addons:", "[error] PlanAddons/p spec.kubeconfig.name"),
        ("addons:", "apiEndpoint: '%s.example.com', addons:", "[error] PlanAddons/p spec.apiEndpoint"),
        ("out/{cluster}", "out/%s", "[error] PlanAddons/p spec.source.path"),
    ],
)
def test_a_setting_that_names_one_cluster_must_differ(krmkit, old, new, message):
    write({**PAIR, "krmkit.yaml": plan_of(CHART).replace(old, new % "a")}, "d")
    assert krmkit(*FLEET).err.count(f"{message}: this gives a and b the same") == 1
    write({"d/krmkit.yaml": plan_of(CHART).replace(old, new % "{cluster}")})
    assert krmkit(*FLEET, "--strict").status == 0


def test_a_paths_template_withholds_nothing_in_silence(krmkit):
    addons = {f"{name}/dns.yaml": DNS for name in ("staging", "prod", "other")}
    plan = plan_of("{name: dns, select: {path: '{cluster.labels.env}'}}")
    write({**PAIR, **addons, "keys/all.yaml": NAMESPACE + secret("a"), "krmkit.yaml": plan}, "d")
    assert krmkit(*FLEET).err.count("d/other fits an addon's path but is no cluster's") == 1
    assert (folders_of()["Secret/a"], folders_of()["Namespace/fleet"]) == (["a"], ["_shared"])
    for_prod = "{name: other, clusterSelector: env=prod, select: {path: other}}, {name: dns,"
    write({"d/other/dns.yaml": DNS.replace("dns", "other"), "d/krmkit.yaml": plan.replace("{name: dns,", for_prod)})
    assert krmkit(*FLEET, "--strict").status == 0


def test_an_addon_that_takes_the_providers_credential_is_warned_of(krmkit):
    write({**PAIR, "debug/all.yaml": DNS + secret("a"), "krmkit.yaml": plan_of(DEBUG)}, "d")
    assert "Secret/fleet/a: the cluster needs this on the management cluster" in krmkit(*FLEET).err


def test_what_makes_a_clusters_secret_is_that_clusters(krmkit):
    sealed = manifest("SealedSecret", "a", {}, "bitnami.com/v1alpha1")
    external = manifest("ExternalSecret", "x", {"target": {"name": "b"}}, "external-secrets.io/v1")
    write({**PAIR, "s.yaml": sealed + external}, "d")
    assert krmkit(*FLEET).status == 0
    assert (folders_of()["SealedSecret/a"], folders_of()["ExternalSecret/x"]) == (["a"], ["b"])
    write({"d/krmkit.yaml": plan_of(CHART)})
    assert krmkit(*FLEET, "-o", "planned", "--strict").status == 0


def test_a_clusters_own_namespace_is_in_no_others_folder_and_does_not_leave_in_silence(krmkit):
    files = {f"{name}.yaml": (NAMESPACE + template(name)).replace("fleet", f"of-{name}") for name in "ab"}
    write(files, "d")
    assert krmkit(*FLEET).status == 0
    assert (folders_of()["Namespace/of-a"], folders_of()["Namespace/of-b"]) == (["a"], ["b"])

    write({"d/krmkit.yaml": plan_of(CHART)})
    assert krmkit(*FLEET, "-o", "planned", "--strict").status == 0
    Path("d/b.yaml").unlink()
    refused = krmkit(*FLEET, "-o", "planned", "--strict")
    assert refused.status == 1 and "the cluster b is no longer defined" in refused.err
    assert krmkit(*FLEET, "-o", "planned", "--strict", "--allow-moves").status == 0


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"label": {"krmkit.dev/cluster": "a"}}, "counts only under metadata.labels"),
        ({"krmkit.dev/cluster": "a"}, "counts only under metadata.labels"),
        ({"annotation": {SELECTOR: "env=prod"}}, "counts only under metadata.annotations"),
        ({"annotations": {SELECTOR: None}}, "this selector is empty"),
    ],
)
def test_a_misplaced_cluster_label_is_an_error(krmkit, metadata, message):
    write({**PAIR, "s.yaml": secret("x", **metadata)}, "d")
    done = krmkit(*FLEET)
    assert done.status == 1 and message in done.err
