"""Following Argo CD trees."""

import pytest

from krmkit.load.checkout import Checkout
from tests.check.harness import PODS, URL, WRONG, application, check, config_map, definition, flannel, manifest

NET_CONF = config_map("kube-flannel-cfg") + f'  net-conf.json: |\n    {{\n      "Network": "{WRONG}"\n    }}\n'
NET_CONF = NET_CONF.replace("data: {}", "data:")
IN_NET_CONF = f'"Network": "{WRONG}"'
CHART = {"repoURL": "https://charts.example.com", "chart": "flannel"}


def repository(child, **files):
    root = {"root.yaml": application("root", path="apps", directory={"recurse": True, "exclude": "{old/*,*.bak.yaml}"})}
    return root | {"kubeadm.yaml": definition("kubernetes"), "apps/cni.yaml": child} | files


@pytest.mark.parametrize(
    ("child", "files", "file", "line"),
    [
        (
            application("cni", path="cni"),
            {"cni/a.yaml": NET_CONF, "cni/notes.yaml": "- no manifest"},
            "cni/a.yaml",
            IN_NET_CONF,
        ),
        (
            application("cni", path="cni", kustomize={"namespace": "net", "images": ["a=b:1"]}),
            {"cni/a.yaml": NET_CONF, "cni/kustomization.yaml": "resources: [a.yaml]"},
            "cni/a.yaml",
            IN_NET_CONF,
        ),
        (
            application("cni", **CHART, helm={"valuesObject": {"podCidr": WRONG}}),
            {},
            "apps/cni.yaml",
            f"podCidr: {WRONG}",
        ),
        (
            application(
                "cni", CHART | {"helm": {"valueFiles": ["$git/cni/values.yaml"]}}, {"repoURL": URL, "ref": "git"}
            ),
            {"cni/values.yaml": f"# ours\npodCidr: {WRONG}\n"},
            "cni/values.yaml",
            f"podCidr: {WRONG}",
        ),
        (
            application("cni", path="cni"),
            {
                "cni/Chart.yaml": "name: ours\ndependencies: [{name: flannel}]\n",
                "cni/values.yaml": f"flannel:\n  podCidr: {WRONG}\n",
            },
            "cni/values.yaml",
            f"podCidr: {WRONG}",
        ),
        (
            application("cni", path="cni"),
            {
                "cni/kustomization.yaml": "helmCharts: [{name: flannel, valuesFile: v.yaml}]",
                "cni/v.yaml": f"podCidr: {WRONG}\n",
            },
            "cni/v.yaml",
            f"podCidr: {WRONG}",
        ),
    ],
    ids=["folder", "kustomization", "chart", "multiple-sources", "umbrella", "helm-charts"],
)
def test_each_kind_of_source_is_checked_and_fixed(krmkit, child, files, file, line):
    assert check(krmkit, repository(child, **files)).lines == [(file, line)]
    done = check(krmkit, {}, "--fix")
    assert (done.status, done.changed) == (0, {file: [line.replace(WRONG, PODS)]})


def application_set(generators, template, **spec):
    template = {
        "metadata": {"name": template.pop("name")},
        "spec": {"destination": {"name": template.pop("to", "in-cluster")}, "source": template},
    }
    return manifest(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "set",
        "argocd",
        spec={"generators": generators, "template": template, **spec},
    )


@pytest.mark.parametrize(
    ("generator", "name", "path"),
    [
        ({"list": {"elements": [{"app": "cni"}]}}, "{{app}}", "addons/{{ app }}"),
        (
            {"git": {"repoURL": URL, "directories": [{"path": "addons/*"}, {"path": "addons/off", "exclude": True}]}},
            "{{path.basename}}",
            "{{path}}",
        ),
        (
            {"git": {"repoURL": URL, "directories": [{"path": "addons/c*"}]}},
            "{{index .path.segments 1}}",
            "{{.path.path}}",
        ),
        (
            {"git": {"repoURL": URL, "files": [{"path": "addons/**/app.conf"}]}},
            "{{.app.name | lower}}",
            "{{.path.path}}",
        ),
    ],
)
def test_an_application_set_is_expanded(krmkit, generator, name, path):
    files = {"addons/cni/a.yaml": NET_CONF, "addons/cni/app.conf": "app: {name: CNI}", "addons/off/a.yaml": NET_CONF}
    declared = application_set([generator], {"name": name, "repoURL": URL, "path": path}, goTemplate="{{." in path)
    done = check(krmkit, repository(declared, **files))
    assert (done.lines, done.covered["units"]) == ([("addons/cni/a.yaml", IN_NET_CONF)], 2)


def test_each_destination_is_a_cluster_and_its_element_is_fixed(krmkit):
    elements = [{"cluster": "prod", "pods": PODS}, {"cluster": "test", "pods": WRONG}]
    template = {
        "name": "cni-{{cluster}}",
        "to": "{{cluster}}",
        **CHART,
        "helm": {"valuesObject": {"podCidr": "{{pods}}"}},
    }
    files = repository(application_set([{"list": {"elements": elements}}], template))
    files |= {"kubeadm.yaml": definition("prod"), "test.yaml": definition("test", "10.7.0.0/16")}
    done = check(krmkit, files)
    assert (done.lines, done.errors[0]["cluster"]) == ([("apps/cni.yaml", f"pods: {WRONG}")], "test")
    assert check(krmkit, {}, "--fix").changed == {"apps/cni.yaml": ["pods: 10.7.0.0/16"]}


def test_roots_share_a_cluster_unless_they_collide(krmkit):
    files = {"k/core/root.yaml": application("core", path="cni"), "k/apps/root.yaml": application("apps", path="web")}
    files |= {"cni/a.yaml": NET_CONF, "web/a.yaml": config_map("web"), "kubeadm.yaml": definition("home")}
    assert check(krmkit, files).lines == [("cni/a.yaml", IN_NET_CONF)]
    done = check(krmkit, {"k/apps/root.yaml": application("core", path="cni")})
    assert "coverage/unpaired-definition" in [rule for rule, _, _ in done.found]


def test_a_plugin_and_another_repository_are_not_covered(krmkit):
    others = application("a", path="cni", plugin={"name": "x"}) + application(
        "b", path="cni", repoURL="https://example.com/b"
    )
    done = check(
        krmkit, repository(others, **{"cni/a.yaml": NET_CONF, "apps/old/c.yaml": application("c", path="cni")})
    )
    assert done.status == 0
    assert done.gaps["Application/argocd/a"] == "a plugin builds it"
    assert done.gaps["Application/argocd/b"] == "its source is another repository"
    assert done.gaps["apps/old/c.yaml"] == "no unit that was followed applies it"


def test_the_files_below_a_folder_are_not_those_of_names_that_start_alike(tmp_path, monkeypatch):
    paths = ["a-b/x", "a.yaml", "a/b-c/x", "a/b/x", "a/b/y/z", "a/c", "ab/x"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    monkeypatch.chdir(tmp_path)
    checkout = Checkout(".")
    assert checkout.below("a") == ["a/b/x", "a/b/y/z", "a/b-c/x", "a/c"]
    assert checkout.below("a/b") == ["a/b/x", "a/b/y/z"]
    assert checkout.below("a-b") == ["a-b/x"]
    assert checkout.below("b") == []
    assert sorted(checkout.below(".")) == paths


def test_roots_that_install_one_chart_are_two_clusters(krmkit):
    files = {"prod.yaml": definition("prod")}
    for name in ("prod", "staging"):
        files[f"clusters/{name}/root.yaml"] = application(name, path=f"envs/{name}")
        files[f"envs/{name}/kustomization.yaml"] = "helmCharts: [{name: flannel, valuesFile: values.yaml}]\n"
        files[f"envs/{name}/values.yaml"] = f"podCidr: {WRONG}\n"
    assert check(krmkit, files, "--fix").changed == {"envs/prod/values.yaml": [f"podCidr: {PODS}"]}


@pytest.mark.parametrize("local", ["values.yaml", "web/values.yaml"])
def test_another_repositorys_values_file_is_never_taken_for_a_local_one(krmkit, local):
    def release(name, file, url):
        chart = {"repoURL": "https://charts.example.com", "chart": name, "helm": {"valueFiles": [f"$v/{file}"]}}
        return application(name, chart, {"repoURL": url, "ref": "v"})

    files = {
        "apps/all.yaml": release("web", local, URL) + release("flannel", "values.yaml", "https://example.com/other"),
        "apps/more.yaml": application("more", path="apps"),
        local: "replicas: 2\n",
        "cluster.yaml": definition(),
    }
    report = check(krmkit, files, "--fix")
    assert (report.status, report.changed) == (0, {})
    assert any("flannel" in what and "valueFiles[0]" in what for what in report.gaps)


def test_applications_whose_names_cannot_be_worked_out_are_all_followed(krmkit):
    template = {
        "metadata": {"name": "{{ .path.basename }}-{{ randAlpha 4 }}"},
        "spec": {"source": {"repoURL": URL, "path": "{{ .path.path }}"}},
    }
    spec = {"generators": [{"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}], "template": template}
    spec["goTemplate"] = True
    files = {
        "set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "apps", "argocd", spec=spec),
        "apps/a_b/c.yaml": config_map("c"),
        "apps/net/flannel.yaml": flannel(),
        "cluster.yaml": definition(),
    }
    report = check(krmkit, files)
    assert (len(report.results), report.lines) == (1, [("apps/net/flannel.yaml", f"podCidr: {WRONG}")])


@pytest.mark.parametrize(("revision", "status"), [("env/prod", 0), ("develop", 1), ("main", 1)])
def test_a_missing_folder_may_be_on_another_branch(krmkit, revision, status):
    apps = application("a", path="a", targetRevision="develop") + application("b", path="b", targetRevision=revision)
    report = check(krmkit, {"apps/all.yaml": apps, "a/c.yaml": config_map("c")})
    assert (report.status, "Application/argocd/b" in report.gaps) == (status, not status)


def test_roots_that_install_one_chart_in_two_namespaces_share_a_cluster(krmkit):
    files = {"cluster.yaml": definition("home"), "wiki/flannel.yaml": flannel()}
    for name, resources in (("wiki", "[flannel.yaml]"), ("shop", "[]")):
        files[f"argo/{name}/app.yaml"] = application(name, path=name)
        files[f"{name}/kustomization.yaml"] = (
            f"namespace: {name}\nresources: {resources}\nhelmCharts: [{{name: redis}}]\n"
        )
    assert check(krmkit, files).lines == [("wiki/flannel.yaml", f"podCidr: {WRONG}")]
