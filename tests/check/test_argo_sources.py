"""How Argo CD reads one source: its tool, its override files, its kustomize options, its plugin and its settings."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from krm_sdk import KrmError, KubeObject
from krmkit.load.argo.directories import read_directory
from krmkit.load.checkout import Checkout
from tests.check.harness import PODS, URL, WRONG, application, check, config_map, definition, flannel, manifest
from tests.cli.samples import write
from tests.rigs.sops import encrypt, make_age_key

CLEAR = manifest("v1", "Secret", "db", "", stringData={"password": "k3Jq8vLx2Zr"})
BARE = "apiVersion: v1\nkind: ConfigMap\n"
JSON = '{"apiVersion": "v1", "kind": "ConfigMap"}\n'
POD = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}
WEB = manifest("apps/v1", "Deployment", "web", "", spec={"selector": {"matchLabels": {"app": "web"}}, "template": POD})


def built(krmkit, files, *arguments):
    write(files, "repo")
    done = krmkit("build", "repo", *arguments)
    assert done.status == 0, done.err
    return [one for one in yaml.safe_load_all(done.out) if one]


def sealed(folder, pattern="^stringData$"):
    return encrypt(CLEAR, make_age_key(folder), flags=["--encrypted-regex", pattern])


def names(objects):
    return [one["metadata"]["name"] for one in objects]


def faults(report):
    return [(one["file"], one.get("line")) for one in report.errors if one["rule"].startswith("build/")]


@pytest.mark.parametrize(
    ("files", "options", "count"),
    [
        ({"a.yaml": BARE, "b.json": JSON, "sub/c.yml": BARE}, {}, 2),
        ({"a.yaml": BARE, "b.json": JSON, "sub/c.yml": BARE}, {"recurse": True}, 3),
        ({"a.yaml": BARE, "sub/c.yml": BARE, "sub/d.yml": BARE}, {"recurse": True, "include": "*{c,a}.y*"}, 2),
        ({"a.txt": BARE}, {}, 0),
        ({"a.txt": BARE}, {"disableExtensionFilter": True}, 1),
        ({"a.yaml": BARE, "notes.yaml": "some: [words]"}, {}, 1),
        ({"a.yaml": BARE + "---\n---\n"}, {}, 1),
        ({"a.yaml": (BARE + "metadata: {name: a}\n").replace("\n", "\r\n").encode("utf-8-sig")}, {}, 1),
        ({"a.yaml": "# +argocd:skip-file-rendering\n" + BARE + "metadata: {{ .x }"}, {}, 0),
        ({"a.yaml": BARE + "metadata: {{ .x }"}, {}, None),
        ({"a.yaml": BARE + "---\nno: kind\n"}, {}, None),
        ({"a.json": JSON + JSON}, {}, None),
        ({"a.json": "["}, {}, None),
        ({"../b.yaml": BARE, "a.yaml": Path("../b.yaml")}, {}, 1),
        ({"a.yaml": Path("nowhere.yaml")}, {}, 0),
        ({"../../b.yaml": BARE, "a.yaml": Path("../../b.yaml")}, {}, None),
    ],
)
def test_a_plain_folder_gives_the_objects_that_argo_cd_finds(tmp_path, files, options, count):
    (folder := tmp_path / "repo/app").mkdir(parents=True)
    for name, content in files.items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        found = len(read_directory("app", KubeObject(options), Checkout(str(folder.parent), set())).objects)
    except KrmError:
        found = None
    assert found == count


def test_a_block_that_sets_nothing_chooses_no_tool(krmkit):
    blocks = [{}, {"helm": {}}, {"directory": {"recurse": False, "jsonnet": {"libs": []}}}]
    blocks += [{"helm": {"valueFiles": []}, "kustomize": {"forceCommonLabels": True}}]
    apps = "".join(application(f"a{n}", path="web", **block) for n, block in enumerate(blocks))
    apps += application("plain", path="web", directory={"include": "config.yaml"})
    files = {"apps.yaml": apps, "web/Chart.yaml": "name: web", "web/config.yaml": config_map("c")}
    files["web/kustomization.yaml"] = "namePrefix: k-\nresources: [config.yaml]"
    write(files, "repo")
    assert names(yaml.safe_load_all(krmkit("build", "repo").out)) == ["k-c"] * 4 + ["c"]


@pytest.mark.parametrize(
    ("source", "files", "file"),
    [
        ({"kustomize": {"namePrefix": "a"}, "directory": {"recurse": True}}, {}, "app.yaml"),
        ({"kustomize": {"namePrefix": "a"}}, {}, "app.yaml"),
        ({}, {"web/kustomization.yaml": "kind: Kustomization\n"}, "web/kustomization.yaml"),
        ({"directory": {"recurse": True}}, {"web/.argocd-source.yaml": "helm: {}"}, "web/.argocd-source.yaml"),
        ({}, {"web/.argocd-source-web.yaml": "word\nkustomize: {}"}, "web/.argocd-source-web.yaml"),
        (
            {"kustomize": {"commonAnnotations": {"a": "1"}}},
            {"web/kustomization.yaml": "resources: [c.yaml]\ncommonAnnotations: {a: b}"},
            "web/kustomization.yaml",
        ),
    ],
    ids=["two-tools", "no-kustomization", "empty", "overridden-tool", "broken-override", "annotation"],
)
def test_a_source_that_argo_cd_refuses_is_an_error(krmkit, source, files, file):
    report = check(
        krmkit, {"app.yaml": application("web", path="web", **source), "web/c.yaml": config_map("c")} | files
    )
    assert [name for name, _ in faults(report)] == [file]


def test_override_files_merge_into_the_source_but_cannot_move_it(krmkit):
    files = {"web/kustomization.yaml": "resources: [web.yaml]", "web/web.yaml": WEB}
    files["web/.argocd-source.yaml"] = "path: other\nkustomize: {images: ['web:2'], nameSuffix: null}"
    files["web/.argocd-source-b.yaml"] = "kustomize: {images: ['web:3']}"
    files["apps.yaml"] = "".join(
        application(name, path="web", kustomize={"namePrefix": name, "nameSuffix": "-x"}) for name in "ab"
    )
    found = {
        one["metadata"]["name"]: one["spec"]["template"]["spec"]["containers"][0]["image"]
        for one in built(krmkit, files)
    }
    assert found == {"aweb": "web:2", "bweb": "web:3"}


@pytest.mark.parametrize(
    ("options", "edits"),
    [
        (
            {
                "images": ["web=other"],
                "replicas": [{"name": "web", "count": "4"}],
                "commonLabels": {"of": "$ARGOCD_APP_NAME"},
            },
            ["set image web=other", "set replicas web=4", "add label of:shop"],
        ),
        (
            {
                "images": ["web=*:9"],
                "commonLabels": {"a": "b"},
                "labelWithoutSelector": True,
                "labelIncludeTemplates": True,
            },
            ["set image web=*:9", "add label --without-selector --include-templates a:b"],
        ),
        (
            {
                "images": ["web=other:*"],
                "commonAnnotations": {"team": "$X"},
                "forceCommonAnnotations": True,
                "namespace": "n1",
            },
            ["set image web=other:*", "add annotation --force team:$X", "set namespace n1"],
        ),
    ],
)
def test_kustomize_options_give_what_kustomize_edit_gives(krmkit, options, edits):
    written = "resources: [web.yaml]\nimages: [{name: web, newName: mirror/web, newTag: '2'}]\n"
    written += "replicas: [{name: web, count: 2}]\ncommonAnnotations: {team: a}\n"
    files = {"app.yaml": application("shop", path="web", kustomize=options), "web/web.yaml": WEB}
    ours = built(krmkit, files | {"web/kustomization.yaml": written})
    for edit in edits:
        subprocess.run(["kustomize", "edit", *edit.split()], cwd="repo/web", check=True, capture_output=True)
    real = subprocess.run(["kustomize", "build", "repo/web"], check=True, capture_output=True).stdout
    assert ours == list(yaml.safe_load_all(real))


def ksops(*files):
    metadata = {"name": "s", "annotations": {"config.kubernetes.io/function": "exec:\n  path: ksops\n"}}
    return yaml.safe_dump({"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": metadata, "files": list(files)})


def settings(options):
    return manifest("v1", "ConfigMap", "argocd-cm", "argocd", data={"kustomize.buildOptions": options})


OUTSIDE = {
    "app.yaml": application("web", path="web") + application("argocd", path="argocd"),
    "argocd/c.yaml": config_map("other"),
    "web/kustomization.yaml": "resources: [../base]",
    "base/kustomization.yaml": "resources:\n- ../shared.yaml",
    "shared.yaml": config_map("shared"),
}
LIFTED = "--load-restrictor=LoadRestrictionsNone"


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({}, "warning"),
        ({"argocd/cm.yaml": settings("--enable-helm")}, "error"),
        ({"argocd/cm.yaml": settings("--enable-helm") + f"# kustomize.buildOptions: {LIFTED}\n"}, "error"),
        ({"argocd/cm.yaml": settings(LIFTED)}, None),
        ({"argocd/cm.yaml": settings("--load_restrictor none")}, None),
        (
            {"install/values.yaml": f"cm:\n  kustomize.buildOptions: >-\n    --enable-helm\n    {LIFTED}"},
            None,
        ),
        ({"argocd/cm.yaml": settings(""), "install/main.tf": f'"kustomize.buildOptions" = "{LIFTED}"'}, "warning"),
    ],
)
def test_a_missing_build_option_fails_only_where_the_settings_are_known(krmkit, files, severity):
    report = check(krmkit, OUTSIDE | files)
    found = [(one["severity"], one["file"], one["line"]) for one in report.results if one["rule"].startswith("build/")]
    assert found == [(severity, "base/kustomization.yaml", 2)] * bool(severity)


def test_a_link_out_of_the_repository_fails_unless_it_is_allowed(krmkit):
    write(OUTSIDE | {"argocd/cm.yaml": settings(LIFTED)}, "repo")
    os.symlink("../elsewhere", "repo/link")
    assert [file for file, _ in faults(check(krmkit, {}))] == ["link"]
    allowed = manifest("v1", "ConfigMap", "argocd-cmd-params-cm", data={"reposerver.allow.oob.symlinks": "true"})
    assert not faults(check(krmkit, {"argocd/params.yaml": allowed}))


def test_a_ksops_generator_needs_its_options_and_encrypted_files(krmkit, tmp_path):
    files = OUTSIDE | {"argocd/cm.yaml": settings("--enable-alpha-plugins"), "web/clear.yaml": config_map("clear")}
    files |= {
        "web/kustomization.yaml": "generators: [s.yaml]",
        "web/s.yaml": ksops("db.yaml", "gone.yaml", "clear.yaml"),
    }
    report = check(krmkit, files | {"web/db.yaml": sealed(tmp_path)})
    assert sorted(faults(report)) == [("web/kustomization.yaml", 1), ("web/s.yaml", 4), ("web/s.yaml", 5)]
    assert "--enable-exec" in report.said


def test_what_only_an_older_kustomize_may_build_is_no_error(krmkit):
    files = {"app.yaml": application("web", path="web") + application("b", path="b"), "b/c.yaml": config_map("c")}
    files["web/kustomization.yaml"] = "resources: []\nvars: 3"
    install = "image: argoproj/argocd:v{}\n  name: argocd-repo-server\n"
    assert faults(check(krmkit, files | {"install": install.format("2.7.0")}))
    report = check(krmkit, {"install": install.format("2.6.9")})
    assert (faults(report), "Application/argocd/web" in report.gaps) == ([], True)
    assert not faults(check(krmkit, {"install": "- github.com/argoproj/argo-cd/manifests/base?ref=v2.1.3"}))


def plugin(*command, **spec):
    return manifest(
        "argoproj.io/v1alpha1", "ConfigManagementPlugin", "p", "", spec={"generate": {"command": list(command)}, **spec}
    )


WRAPPER = ["sh", "-c", "set -eu\n# Charts too.\nkustomize build --enable-helm ."]


@pytest.mark.parametrize(
    ("definition", "is_followed"),
    [
        (plugin("kustomize", "build"), True),
        (config_map("cmp", **{"plugin.yaml": plugin(*WRAPPER)}), True),
        (yaml.safe_dump({"configs": {"cmp": {"plugins": {"p": {"generate": {"command": WRAPPER}}}}}}), True),
        (
            config_map("argocd-cm", configManagementPlugins="- name: p\n  generate:\n    command: [kustomize, build]"),
            True,
        ),
        (plugin("sh", "-c", "kustomize build . | envsubst"), False),
        (plugin("sh", "-c", "kustomize build overlays/prod"), False),
        (plugin("kustomize", "build", init={"command": ["./prepare"]}), False),
    ],
)
def test_a_plugin_that_only_runs_kustomize_is_followed(krmkit, definition, is_followed):
    files = {"app.yaml": application("web", path="web", plugin={"name": "p"}) + application("b", path="b")}
    files |= {"b/c.yaml": config_map("c"), "web/kustomization.yaml": "resources: [db.yaml]", "web/db.yaml": CLEAR}
    report = check(krmkit, files | {"install/plugin.yaml": definition})
    assert [one["file"] for one in report.errors] == ["web/db.yaml"] * is_followed
    assert ("Application/argocd/web" in report.gaps) != is_followed


def test_a_plugin_is_held_to_its_own_flags_and_its_discover_rule(krmkit):
    files = OUTSIDE | {"app.yaml": application("web", path="web", plugin={"name": "p"})}
    assert faults(check(krmkit, files | {"p.yaml": plugin("kustomize", "build")})) == [("base/kustomization.yaml", 2)]
    assert not faults(check(krmkit, {"p.yaml": plugin("kustomize", "build", LIFTED, discover={"fileName": "./k*"})}))
    report = check(krmkit, {"p.yaml": plugin("kustomize", "build", LIFTED, discover={"fileName": "./Chart.yaml"})})
    assert [file for file, _ in faults(report)] == ["app.yaml"]


def test_a_plugin_that_only_runs_sops_gives_its_file(krmkit, tmp_path):
    source = {"name": "p", "env": [{"name": "FILE", "value": "db.yaml"}]}
    files = {"app.yaml": application("web", path="web", plugin=source), "web/other.yaml": config_map("c")}
    files |= {"p.yaml": plugin("sh", "-c", 'sops --decrypt "$ARGOCD_ENV_FILE"')}
    report = check(krmkit, files | {"web/db.yaml": sealed(tmp_path)})
    assert (report.errors, report.covered["objects"]) == ([], 1)
    (tmp_path / "whole").mkdir()
    report = check(krmkit, {"web/db.yaml": sealed(tmp_path / "whole", ".")})
    assert (report.errors, "web/db.yaml" in report.gaps) == ([], True)


@pytest.mark.parametrize("source", [{"plugin": {"name": "krmkit"}}, {}], ids=["named", "discovered"])
def test_our_own_plugin_is_followed_and_decrypts_only_with_the_step(krmkit, tmp_path, source):
    files = {
        "app.yaml": application("web", path="web", **source),
        "web/db.yaml": sealed(tmp_path),
    }
    report = check(krmkit, files | {"web/krmkit.yaml": manifest("krmkit.dev/v1", "DecryptSops", "s", "")})
    assert (report.errors, report.covered["objects"]) == ([], 1)
    report = check(krmkit, {"web/krmkit.yaml": manifest("krmkit.dev/v1", "CheckSops", "s", "")})
    assert [one["rule"] for one in report.errors] == ["secrets/no-decryption"]


def test_our_own_plugin_reads_subfolders_as_the_application_says(krmkit):
    def files(*value):
        source = {"name": "krmkit", "env": [{"name": "RECURSE", "value": one} for one in value]}
        below = {"web/a.yaml": config_map("a"), "web/b/b.yaml": config_map("b"), "web/c/c.yaml": config_map("c")}
        below["web/c/kustomization.yaml"] = "resources: [c.yaml]\nnamePrefix: k-"
        return below | {"app.yaml": application("web", path="web", plugin=source)}

    assert names(built(krmkit, files("true"))) == ["a", "b", "k-c"]
    assert names(built(krmkit, files("false"))) == ["a"]
    assert [file for file, _ in faults(check(krmkit, files()))] == ["app.yaml"]


def test_our_own_plugins_steps_run_before_the_rules(krmkit):
    files = {
        "app.yaml": application("net", path="net", plugin={"name": "krmkit"}),
        "kubeadm.yaml": definition("default"),
    }
    assert check(krmkit, files | {"net/flannel.yaml": flannel()}).lines == [("net/flannel.yaml", f"podCidr: {WRONG}")]
    steps = manifest("krmkit.dev/v1", "InjectCIDRs", "s", "", spec={"clusterFile": "../kubeadm.yaml"})
    assert not check(krmkit, {"net/krmkit.yaml": steps}).errors
    assert [one["spec"]["values"]["podCidr"] for one in built(krmkit, {})] == [PODS]
    report = check(krmkit, {"net/krmkit.yaml": steps.replace("kubeadm", "gone")})
    assert [file for file, _ in faults(report)] == ["net/krmkit.yaml"]


def entry(path):
    return {"project": "default", "destination": {"name": "in-cluster"}, "source": {"repoURL": URL, "path": path}}


def test_the_values_of_argocd_apps_are_followed_and_traced(krmkit):
    template = {"metadata": {"name": "{{app}}"}, "spec": entry("{{app}}")}
    sets = {"more": {"generators": [{"list": {"elements": [{"app": "db"}]}}], "template": template}}
    values = {"apps": {"applications": {"web": entry("gone"), "retired": entry("none")}, "applicationsets": sets}}
    dependency = "{name: argocd-apps, alias: apps, condition: apps.enabled, repository: 'https://charts.example.com'}"
    files = {"root.yaml": application("root", path="root", helm={"values": "apps: {applications: {retired: null}}"})}
    files |= {
        "root/Chart.yaml": f"name: root\ndependencies: [{dependency}]",
        "root/values.yaml": yaml.safe_dump(values),
    }
    report = check(krmkit, files | {"db/db.yaml": CLEAR})
    assert sorted(report.lines) == [("db/db.yaml", "password: k3Jq8vLx2Zr"), ("root/values.yaml", "path: gone")]
    helm = {"parameters": [{"name": "apps.enabled", "value": "false"}]}
    assert not check(krmkit, {"root.yaml": application("root", path="root", helm=helm)}).errors


def test_a_chart_around_argocd_apps_that_nothing_applies_is_an_entry(krmkit):
    files = {
        "argo/Chart.yaml": "name: argo\ndependencies:\n- name: argocd-apps\n  repository: https://charts.example.com\n"
    }
    files["argo/values.yaml"] = yaml.safe_dump({"argocd-apps": {"applications": {"db": entry("db")}}})
    assert [one["file"] for one in check(krmkit, files | {"db/db.yaml": CLEAR}).errors] == ["db/db.yaml"]


def test_the_remote_argocd_apps_chart_is_followed_in_its_first_form_too(krmkit):
    helm = {"valuesObject": {"applications": [{"name": "db"} | entry("db")]}}
    root = application("root", repoURL="https://charts.example.com", chart="argocd-apps", helm=helm)
    files = {"root.yaml": root + application("b", path="b"), "b/c.yaml": config_map("c"), "db/db.yaml": CLEAR}
    assert [one["file"] for one in check(krmkit, files).errors] == ["db/db.yaml"]


def test_a_checkout_of_another_repository_is_followed(krmkit):
    other = "https://git.example.com/other"
    template = {"metadata": {"name": "{{path.basename}}"}, "spec": entry("{{path}}")}
    template["spec"]["source"]["repoURL"] = other
    spec = {"generators": [{"git": {"repoURL": other, "directories": [{"path": "apps/*"}]}}], "template": template}
    write({"apps/a/a.yaml": config_map("a"), "apps/b/kustomization.yaml": "resources: [b.yaml]"}, "other")
    write({"apps/b/b.yaml": config_map("b"), "values.yaml": "name: c"}, "other")
    chart = {"repoURL": other, "path": "chart", "helm": {"valueFiles": ["/values.yaml"]}}
    write(
        {"chart/Chart.yaml": "{name: c, version: 1.0.0}", "chart/templates/c.yaml": config_map("{{ .Values.name }}")},
        "other",
    )
    files = {
        "set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "set", spec=spec) + application("c", **chart)
    }
    assert names(built(krmkit, files, "--source", f"{other}=other")) == ["a", "b", "c"]


def test_a_plugin_that_may_claim_a_folder_excuses_its_build_but_not_its_absence(krmkit):
    files = {"p.yaml": plugin("./render", discover={"find": {"command": ["./find"]}})}
    files |= {"apps.yaml": application("web", path="web") + application("gone", path="gone")}
    report = check(krmkit, files | {"web/kustomization.yaml": "resources: [made.yaml]"})
    assert report.lines == [("apps.yaml", "path: gone")]
