"""Where clusters start, and what they are called, however Flux was installed."""

import json

import pytest

from krmkit.load.cluster_names import names_of
from tests.check.harness import (
    PODS,
    URL,
    application,
    bootstrap,
    check,
    commit,
    config_map,
    definition,
    flannel,
    git,
    manifest,
    source,
    unit,
)


def clusters(done):
    return {cluster["name"]: cluster["units"] for cluster in done.covered["clusters"]}


def instance(path, kind="OCIRepository", url="oci://registry.example.com/fleet"):
    """Its path is on line 11."""
    spec = {"sync": {"kind": kind, "url": url, "path": path}}
    return manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec=spec)


def artifact(name):
    url = f"oci://mirror.example.com/{name}"
    return manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", name, spec={"url": url})


def from_artifact(name, path, artifact_name):
    return unit(name, path, sourceRef={"kind": "OCIRepository", "name": artifact_name})


SITE = {
    "sites/home/settings.yaml": config_map("settings", FOLDER="web"),
    "sites/home/one/a.yaml": unit("a", "./apps/a"),
    "apps/a/a.yaml": config_map("a"),
    "apps/off/ks.yaml": unit("off", "./gone"),
}
INSTALLERS = {
    "bootstrap.tf": 'resource "flux_bootstrap_git" "this" {\n  path = "sites/${var.name}"\n}\n',
    "variable.tofu": 'variable "target" {\n  default = "sites/home"\n}\n'
    'resource "flux_bootstrap_git" "this" {\n  # path = "apps"\n  path = var.target\n}\n',
    "set.tf": 'resource "helm_release" "flux" {\n  set {\n    name  = "instance.sync.path"\n'
    '    value = "./sites/home"\n  }\n}\n',
    "values.tf": 'resource "helm_release" "flux" {\n  values = [yamlencode({ instance = {\n    sync = {\n'
    '      url = "https://${var.host}/x"\n      path = "sites/home"\n    }\n  }})]\n}\n',
    "windows.tf": '\ufeffresource "azurerm_kubernetes_flux_configuration" "this" {\r\n  kustomizations {\r\n'
    '    path = "./sites/home"\r\n  }\r\n}\r\n',
    "up.sh": 'TOP=sites\nflux create kustomization flux-system \\\n  --source=flux-system \\\n  --path "$TOP/${1}"\n',
    "Makefile": "SITE ?= home\nup:\n\tflux bootstrap git --path=sites/$(SITE)\n",
    "helm.sh": "helm install flux flux-instance --set instance.sync.path=sites/home\n",
}


@pytest.mark.parametrize("file", INSTALLERS)
def test_the_folder_that_an_installer_names_is_one_cluster(krmkit, file):
    done = check(krmkit, SITE | {f"setup/{file}": INSTALLERS[file]})
    assert (done.errors, clusters(done)) == ([], {"home": 2})
    assert "apps/off/ks.yaml" in done.gaps


def test_an_add_ons_folders_share_a_cluster(krmkit):
    bicep = (
        "resource flux 'Microsoft.KubernetesConfiguration/fluxConfigurations@2023-05-01' = {\n"
        "  kustomizations: {\n    infra: { path: './infra' }\n    apps: { path: './apps/prod' }\n  }\n}\n"
    )
    files = {"main.bicep": bicep, "infra/a.yaml": config_map("a"), "apps/prod/b.yaml": config_map("b")}
    assert clusters(check(krmkit, files)) == {"prod": 2}


def test_what_ci_installs_hides_no_other_cluster(krmkit):
    workflow = "jobs:\n  e2e:\n    steps:\n    - run: flux create kustomization flux-system --path=./envs/staging\n"
    files = {f"envs/{name}/a.yaml": unit("a", "./apps") for name in ("prod", "staging")}
    files |= {".github/workflows/e2e.yaml": workflow, "apps/a.yaml": config_map("a")}
    assert clusters(check(krmkit, files)).keys() == {"prod", "staging"}


def test_a_folder_that_a_variable_matches_is_no_cluster_if_another_applies_it(krmkit):
    files = SITE | {"sites/home/more.yaml": unit("more", "./sites/more"), "sites/more/b.yaml": config_map("b")}
    assert clusters(check(krmkit, files | {"flux.tf": INSTALLERS["bootstrap.tf"]})) == {"home": 3}


def test_with_no_installer_a_folder_in_clusters_is_one_cluster(krmkit):
    files = {f"clusters/home/{name}/ks.yaml": unit(name, "./apps") for name in ("one", "two")}
    assert clusters(check(krmkit, files | {"apps/a.yaml": config_map("a")})) == {"home": 3}


PUSH = """top=kubernetes
push() { flux push artifact "oci://$1" --path="$2"; }
push "$registry/site:latest" "$top/site"
push "$registry/infra:latest" "$top/infra"
flux push artifact oci://localhost:5000/made:latest --path ./dist
"""


def test_paths_start_at_the_folder_that_an_artifact_is_pushed_from(krmkit):
    files = {
        "push.sh": PUSH,
        "kubeadm.yaml": definition(),
        "kubernetes/site/sync.yaml": artifact("site") + from_artifact("site", "./", "site"),
        "kubernetes/site/infra.yaml": artifact("infra") + from_artifact("cni", "./cni", "infra"),
        "kubernetes/site/made.yaml": artifact("made") + from_artifact("made", "./", "made"),
        "kubernetes/infra/cni/release.yaml": flannel(),
    }
    done = check(krmkit, files)
    assert ("networks/addon-mismatch", "kubernetes/infra/cni/release.yaml", 12) in done.found
    assert clusters(done) == {"site": 2}
    assert "pushed from dist" in done.gaps["Kustomization/flux-system/made"]


def test_a_build_cannot_leave_its_artifact(krmkit):
    files = {
        "k8s/home/flux.yaml": instance("home") + from_artifact("a", "./a", "flux-system"),
        "k8s/a/kustomization.yaml": "resources: [../../shared.yaml]\n",
        "shared.yaml": config_map("shared"),
    }
    assert check(krmkit, files).found == [("build/failed", "k8s/a/kustomization.yaml", 1)]


def moved():
    files = bootstrap() | {"clusters/prod/a.yaml": unit("a", "./a"), "a/a.yaml": config_map("a")}
    return {f"repos/system/{path}": text for path, text in files.items()}


def test_a_root_that_is_a_subfolder_is_found_from_gotk_sync(krmkit):
    done = check(krmkit, moved())
    assert (done.errors, clusters(done)) == ([], {"prod": 2})
    assert [gap["file"] for gap in done.not_covered if "start there" in gap["why"]] == [next(iter(moved()))]


def test_a_git_remotes_paths_start_at_the_root(krmkit):
    commit(moved() | {"flux.yaml": instance("clusters/edge", "GitRepository", URL)})
    git("remote", "add", "origin", URL)
    failed = [(file, line) for rule, file, line in check(krmkit, {}).found if rule == "build/failed"]
    assert sorted(failed) == [("flux.yaml", 11), (next(iter(moved())), 16)]


@pytest.mark.parametrize("folder", ["archive/prod", "clusters/_template", "hack/cluster-skeleton", "examples/one"])
def test_an_archive_or_a_template_is_no_cluster(krmkit, folder):
    shelved = {
        f"{folder}/flux-system/gotk-sync.yaml": source("flux-system") + unit("flux-system", f"./{folder}"),
        f"{folder}/gone.yaml": unit("gone", "./gone"),
    }
    done = check(krmkit, shelved | {"clusters/prod/a.yaml": unit("a", "./a"), "a/a.yaml": config_map("a")})
    assert (done.results, clusters(done)) == ([], {"prod": 1})


def test_a_clusterctl_template_defines_no_cluster(krmkit):
    network = {"clusterNetwork": {"pods": {"cidrBlocks": ["10.1.0.0/16"]}}}
    template = manifest("cluster.x-k8s.io/v1beta1", "Cluster", "${CLUSTER_NAME}", spec=network)
    done = check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel(), "capi/cluster.yaml": template})
    assert not [rule for rule, _, _ in done.found if rule.startswith(("networks", "coverage"))]


def test_a_name_does_not_depend_on_the_other_clusters():
    expected = {
        "clusters/prod": "prod",
        "clusters/edge/eu/flux": "edge-eu",
        "kubernetes/main/flux/cluster": "main",
        "kubernetes/flux/cluster": "cluster",
        "tests/e2e": "e2e",
        ".": "default",
    }
    assert names_of(expected) == expected
    assert all(names_of([folder]) == {folder: name} for folder, name in expected.items())
    assert names_of(["tests/prod", "clusters/prod"]) == {"clusters/prod": "prod", "tests/prod": "tests-prod"}
    assert names_of(["x/a/sync", "x/b/sync"]) == {"x/a/sync": "a", "x/b/sync": "b"}


@pytest.mark.parametrize(
    "added",
    [
        {"tests/e2e/flux-system/gotk-sync.yaml": unit("flux-system", "./tests/e2e")},
        bootstrap("lab") | {"setup/lab/kubeadm.yaml": definition("lab", PODS)},
        bootstrap("lab") | {"setup/lab/kubeadm.yaml": definition("kubernetes", "10.9.0.0/16")},
    ],
    ids=["for tests", "named", "filed"],
)
def test_adding_a_cluster_unpairs_no_other(krmkit, added):
    files = bootstrap() | {"clusters/prod/cni.yaml": flannel(), "kubeadm.yaml": definition("home")}
    found = check(krmkit, files | added).results
    assert [(one["cluster"], one["file"]) for one in found if one["rule"] == "networks/addon-mismatch"] == [
        ("prod", "clusters/prod/cni.yaml")
    ]


def test_kubeconfigs_of_one_name_lead_to_the_clusters_of_their_namespaces(krmkit):
    remote = unit("a", "./a", kubeConfig={"secretRef": {"name": "cluster-kubeconfig"}})
    spokes = "".join(remote.replace("namespace: flux-system", f"namespace: {name}") for name in ("east", "west"))
    done = check(krmkit, bootstrap() | {"clusters/prod/spokes.yaml": spokes, "a/a.yaml": config_map("a")})
    assert clusters(done) == {"prod": 1, "east": 1, "west": 1}


def test_overlays_of_applications_from_elsewhere_are_clusters(krmkit):
    files = {"lib/app.yaml": application("a", path="x"), "lib/kustomization.yaml": "resources: [app.yaml]\n"}
    files |= {f"clusters/{name}/kustomization.yaml": "resources: [../../lib]\n" for name in ("east", "west")}
    done = check(krmkit, files)
    assert (done.errors, clusters(done)) == ([], {"east": 1, "west": 1})


def test_an_applications_paths_may_start_at_a_subfolder(krmkit):
    files = {"packages/root.yaml": application("a", path="web"), "packages/web/a.yaml": config_map("a")}
    assert check(krmkit, files).covered["units"] == 1
    commit({})
    git("remote", "add", "origin", URL)
    assert "build/failed" in [error["rule"] for error in check(krmkit, {}).errors]


def test_a_chart_that_only_sets_up_argocd_apps_is_an_entry(krmkit):
    chart = "apiVersion: v2\nname: argo\nversion: 1.0.0\ndependencies: [{name: argocd-apps, version: 2.0.0}]\n"
    app = {"source": {"repoURL": URL, "path": "web"}, "destination": {"name": "in-cluster"}}
    files = {"argo/Chart.yaml": chart, "argo/values.yaml": json.dumps({"argocd-apps": {"applications": {"web": app}}})}
    assert check(krmkit, files | {"web/a.yaml": config_map("a")}).covered["units"] == 2


@pytest.mark.parametrize(("pushed", "top"), [("$ROOT/k8s", "k8s/"), ("../k8s", "k8s/"), ("./dist", "")])
def test_the_sync_is_followed_however_its_push_is_written(krmkit, pushed, top):
    files = {
        "scripts/push.sh": f"flux push artifact oci://$REGISTRY/fleet:latest --path {pushed}\n",
        f"{top}home/flux.yaml": instance("home") + from_artifact("a", "./a", "flux-system"),
        f"{top}a/a.yaml": config_map("a"),
    }
    done = check(krmkit, files)
    assert (done.errors, clusters(done), "start there" in str(done.gaps)) == ([], {"home": 2}, False)


def test_an_artifact_generator_copies_from_its_sources_folder(krmkit):
    spec = {
        "sources": [{"alias": "repo", "kind": "OCIRepository", "name": "flux-system"}],
        "artifacts": [{"name": "a", "copy": [{"from": "@repo/a/**", "to": "@artifact/"}]}],
    }
    generator = manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec=spec)
    user = unit("a", "./", sourceRef={"kind": "ExternalArtifact", "name": "a"})
    done = check(krmkit, {"k8s/home/flux.yaml": instance("home") + generator + user, "k8s/a/a.yaml": config_map("a")})
    assert (done.errors, clusters(done)) == ([], {"home": 2})


def test_in_a_template_only_the_kustomizations_that_are_listed_are_followed(krmkit):
    files = {
        "flux/kustomization.yaml": "resources: [instance.yaml, a.yaml]\n",
        "flux/instance.yaml": instance("clusters/your-cluster", "GitRepository", URL),
        "flux/a.yaml": unit("a", "./a"),
        "flux/optional/b.yaml": unit("b", "./not-yet-made"),
        "a/a.yaml": config_map("a"),
    }
    done = check(krmkit, files)
    assert (done.errors, clusters(done), "flux/optional/b.yaml" in done.gaps) == ([], {"flux": 2}, True)


def test_a_template_of_the_entry_does_not_hide_a_renamed_repository(krmkit):
    entry = unit("cluster", "./flux", sourceRef={"kind": "GitRepository", "name": "home"})
    files = {
        "a/tmpl/cluster.yaml": source("home", "${REPOSITORY}") + entry,
        "flux/cluster.yaml": source("home", "https://git.example.com/former-name") + entry,
        "flux/a.yaml": config_map("a"),
    }
    assert check(krmkit, files).covered["objects"] == 3


def test_a_workflow_may_name_its_artifact_after_the_repository(krmkit):
    push = "flux push artifact oci://ghcr.io/org/${{ github.event.repository.name }}:main --path=./k8s"
    name = URL.rpartition("/")[2].removesuffix(".git")
    files = bootstrap() | {
        ".github/workflows/push.yaml": f"run: |\n  {push}\n",
        "clusters/prod/a.yaml": artifact(name) + from_artifact("a", "./a", name),
        "k8s/a/a.yaml": config_map("a"),
    }
    commit(files)
    git("remote", "add", "origin", URL)
    assert clusters(check(krmkit, {})) == {"prod": 2}
