"""Charts in the repository, through the real Helm."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.check.charts import (
    FLANNEL,
    MANAGERS,
    NEEDS_HOST,
    PASSWORD,
    SCHEMA,
    SETTINGS,
    chart,
    installed,
    release,
    secret,
)
from tests.check.harness import PODS, URL, WRONG, application, check, commit, config_map, definition, manifest, source
from tests.cli.samples import write
from tests.rigs.sops import encrypt
from tests.rigs.tools import require

REMOTE = "dependencies:\n- {name: redis, version: 1.0.0, repository: 'https://charts.example.com'}\n"


@pytest.fixture(autouse=True)
def _helm():
    require("helm")


def built(krmkit, files, *arguments):
    write(files, "repo")
    done = krmkit("build", "repo", *arguments)
    assert done.status == 0, done.err
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(done.out) if item}


def values_in(objects, name="shop"):
    return json.loads(objects["ConfigMap", name]["data"]["values"])


def test_an_application_gives_helm_its_values_in_argo_cds_order(krmkit):
    helm = {
        "releaseName": "web",
        "valueFiles": ["last.yaml", "absent.yaml", "/envs/*.yaml", "$here/more.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "d: inline\ne: inline\nflag: no\n",
        "parameters": [{"name": "e", "value": "$ARGOCD_APP_NAME,1"}, {"name": "f", "value": "7", "forceString": True}],
        "fileParameters": [{"name": "g", "path": "note.txt"}],
    }
    sources = {"repoURL": URL, "path": "charts/shop", "helm": helm}, {"repoURL": URL, "ref": "here"}
    files = chart(values="a: own\nb: own\n") | {
        "shop.yaml": application("shop", *sources),
        "charts/shop/last.yaml": "b: file\nc: file\n",
        "charts/shop/note.txt": "- text",
        "envs/one.yaml": "c: glob\nh: glob\n",
        "more.yaml": "h: ref\nd: ref\n",
    }
    assert values_in(built(krmkit, files), "web") == {
        "a": "own",
        "b": "file",
        "c": "glob",
        "d": "inline",
        "e": "shop,1",
        "f": "7",
        "g": "- text",
        "h": "ref",
        "flag": False,
    }


def test_a_release_gives_helm_its_values_name_and_patches_as_flux_does(krmkit):
    source = {"kind": "GitRepository", "name": "flux-system"}
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: add, path: /data/patched, value: done}"}
    files = release(
        chart={"spec": {"chart": "charts/shop", "sourceRef": source, "valuesFiles": ["prod.yaml"]}},
        targetNamespace="web",
        valuesFrom=[
            {"kind": "ConfigMap", "name": "more"},
            {"kind": "ConfigMap", "name": "more", "valuesKey": "one", "targetPath": "d.e"},
        ],
        values={"c": "inline"},
        postRenderers=[{"kustomize": {"patches": [patch]}}],
    )
    files |= chart(values="own: dropped\n") | {"prod.yaml": "a: file\nb: file\n"}
    files["clusters/prod/more.yaml"] = config_map("more", **{"values.yaml": "b: map\nc: map\n", "one": "3"})
    objects = built(krmkit, files)
    assert values_in(objects, "web-shop") == {"a": "file", "b": "map", "c": "inline", "d": {"e": 3}}
    settings = objects["ConfigMap", "web-shop"]
    assert (settings["metadata"]["namespace"], settings["data"]["patched"]) == ("web", "done")


@MANAGERS
def test_a_password_is_found_where_it_is_written_and_a_made_up_one_is_not(krmkit, manager):
    templates = {
        "literal": secret(PASSWORD, "{{ .Release.Name }}-literal"),
        "default": secret("{{ .Values.admin }}", "admin"),
        "random": secret("{{ randAlphaNum 24 }}", "cookie"),
        "derived": secret("{{ sha256sum .Release.Name }}", "derived"),
    }
    done = check(krmkit, installed(manager) | chart(values="size: 1\nadmin: Zq7vR2mK9xTb4LwP\n", **templates))
    assert sorted(done.found) == [
        ("secrets/clear-value", "charts/shop/templates/literal.yaml", 6),
        ("secrets/clear-value", "charts/shop/values.yaml", 2),
    ]
    assert PASSWORD not in done.said


@MANAGERS
def test_a_chart_that_refuses_its_values_is_an_error_at_those_values(krmkit, manager):
    files = chart(settings=NEEDS_HOST) | {"charts/shop/values.schema.json": SCHEMA}
    done = check(krmkit, files | installed(manager, {"database": {"port": 1}, "size": 1}))
    assert [line for _, line in done.lines] == ["port: 1"]
    assert "database.host is required" in done.said
    done = check(krmkit, installed(manager, {"database": {"host": "db"}, "web": {"replicas": 1, "replica": 2}}))
    assert [line for _, line in done.lines] == ["replica: 2"]


def test_refused_values_are_traced_into_the_config_map_that_holds_them(krmkit):
    files = chart() | release(valuesFrom=[{"kind": "ConfigMap", "name": "more"}])
    held = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: more, namespace: flux-system}\ndata:\n  values.yaml: |\n"
    files |= {"clusters/prod/more.yaml": held + "    web:\n      replicas: two\n"}
    done = check(krmkit, files | {"charts/shop/values.schema.json": SCHEMA})
    assert done.lines == [("clusters/prod/more.yaml", "replicas: two")]


def test_a_broken_template_is_an_error_at_its_line_even_without_a_dependency(krmkit):
    done = check(krmkit, installed("argo") | chart(more=REMOTE, settings=SETTINGS + "  a: {{ end }}\n"))
    assert done.found == [("build/failed", "charts/shop/templates/settings.yaml", 8)]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (release(valuesFrom=[{"kind": "Secret", "name": "outside", "optional": True}]), "values that are not known"),
        (chart(more=REMOTE, settings='{{ include "redis.name" . }}'), "without its remote dependencies"),
        (chart(more="kubeVersion: <1.10.0\n"), "version of Kubernetes"),
        (chart(settings='{{ (lookup "v1" "Secret" "a" "b").data.key }}'), "the cluster's objects"),
    ],
    ids=["values", "dependency", "version", "lookup"],
)
def test_a_chart_that_may_render_on_the_cluster_is_only_not_covered(krmkit, files, why):
    done = check(krmkit, release() | chart(values="database: {}", settings=NEEDS_HOST) | files)
    assert not [one for one in done.errors if one["rule"].startswith("build/")]
    assert why in done.gaps["HelmRelease/flux-system/shop"]


@pytest.mark.parametrize(("text", "more"), [("a: b\n c: d\n", REMOTE), ("metadata: {name: a}\n", "")])
def test_a_template_that_gives_no_object_is_an_error(krmkit, text, more):
    done = check(krmkit, installed("argo") | chart(more=more, settings=text))
    assert done.found == [("build/failed", "charts/shop/templates/settings.yaml", 1)]


def test_a_chart_that_demands_an_api_gets_it(krmkit):
    demand = '{{ if not (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}{{ fail "no" }}{{ end }}'
    assert ("ConfigMap", "shop") in built(krmkit, installed("argo") | chart(settings=demand + SETTINGS))


def test_a_local_dependency_is_rendered_and_a_remote_one_is_left_out(krmkit):
    more = REMOTE + "- {name: db, version: 1.0.0, repository: 'file://../db'}\n"
    done = check(krmkit, installed("argo") | chart(more=more) | chart("charts/db", secret=secret(PASSWORD)))
    assert done.lines == [("charts/db/templates/secret.yaml", f"password: {PASSWORD}")]
    assert "rendered without it" in done.gaps["charts/shop/Chart.yaml:5"]
    assert not Path("repo/charts/shop/charts").exists()


def test_encrypted_values_reach_the_chart_as_they_are_and_are_no_finding(krmkit, age_key):
    app = application("shop", path="charts/shop", helm={"valueFiles": ["secrets://private.yaml"]})
    files = chart(settings=NEEDS_HOST, secret=secret("{{ .Values.database.host }}")) | {"shop.yaml": app}
    done = check(krmkit, files | {"charts/shop/private.yaml": encrypt("database: {host: db}\n", age_key)})
    assert (done.found, done.covered["objects"]) == ([], 2)
    assert "some are encrypted" in done.gaps["the values of Application/argocd/shop"]


def test_a_fault_in_a_chart_that_lacks_values_is_only_not_covered(krmkit):
    files = chart(values=f"net: {WRONG}\n", flannel=FLANNEL.replace("podCidr", "net")) | {"kubeadm.yaml": definition()}
    assert check(krmkit, files | release()).lines == [("charts/shop/values.yaml", f"net: {WRONG}")]
    done = check(krmkit, release(valuesFrom=[{"kind": "ConfigMap", "name": "outside", "optional": True}]))
    assert done.errors == []
    assert any(PODS in why for why in done.gaps.values())


@MANAGERS
def test_without_helm_a_chart_is_a_gap_that_says_how_to_get_it(krmkit, monkeypatch, tmp_path, manager):
    (programs := tmp_path / "programs").mkdir()
    for name in ("kustomize", "git"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    done = check(krmkit, installed(manager) | chart())
    assert done.errors == []
    assert "helm.sh/docs/intro/install" in json.dumps(done.not_covered)


def test_diff_shows_a_templates_change_and_nothing_that_the_chart_makes_up(krmkit):
    template = SETTINGS + '  token: {{ randAlphaNum 9 }}\n  at: {{ now | date "2006" | quote }}\n  size: "1"\n'
    job = manifest("v1", "ConfigMap", "NAME").replace("NAME", "job-{{ randAlpha 9 | lower }}")
    commit(installed("flux") | chart(settings=template, job=job))
    write(chart(settings=template.replace('"1"', '"2"'), job=job), "repo")
    (cluster,) = json.loads(krmkit("diff", "HEAD", "repo", "--format", "json").out)["clusters"]
    assert [(one["change"], one["file"]) for one in cluster["objects"]] == [
        ("changed", "charts/shop/templates/settings.yaml")
    ]
    shown = krmkit("diff", "HEAD", "repo").out
    assert [line.split()[1] for line in shown.splitlines() if line.strip().startswith("+ ")] == ["size:"]
    assert "at: (made up by the chart)" in shown


def test_a_schema_makes_helm_read_no_file_outside_the_chart(krmkit, tmp_path):
    (outside := tmp_path / "outside.json").write_text('{"required": ["from-outside"]}')
    schema = {"charts/shop/values.schema.json": json.dumps({"$ref": outside.as_uri()})}
    done = check(krmkit, installed("argo") | chart() | schema)
    assert (done.found, done.covered["objects"]) == ([], 1)
    assert "refers to a URL or another file" in done.gaps["the values of Application/argocd/shop"]


@pytest.mark.parametrize("way", ["link", "dependency", "values", "file parameter"])
def test_a_chart_reads_nothing_outside_the_repository(krmkit, tmp_path, way):
    write(chart("outside/db", values="word: from-outside\n"))
    outside = str(tmp_path / "outside/db/values.yaml")
    more = "dependencies: [{name: db, version: 1.0.0, repository: 'file://../../../outside/db'}]\n"
    helm = {
        "values": {"valueFiles": ["../../../outside/db/values.yaml"]},
        "file parameter": {"fileParameters": [{"name": f"a={outside},b", "path": "values.yaml"}]},
    }.get(way, {})
    files = chart(more=more * (way == "dependency"), settings=SETTINGS + '  file: {{ .Files.Get "link" | quote }}\n')
    write(files | {"shop.yaml": application("shop", path="charts/shop", helm=helm)}, "repo")
    if way == "link":
        Path("repo/charts/shop/link").symlink_to(outside)
    done = krmkit("build", "repo")
    assert "from-outside" not in done.out + done.err
    assert ("a comma" if way == "file parameter" else "lies outside") in done.err


def test_a_template_cannot_take_unbounded_memory(krmkit, monkeypatch):
    monkeypatch.setenv("KRMKIT_BUILD_MEMORY", "400")
    done = check(krmkit, installed("argo") | chart(settings='{{ repeat 1700000000 "x" | len }}'))
    assert "more memory than the limit of 400 MiB" in done.said


def test_a_chart_that_prints_too_much_is_not_read(krmkit):
    done = check(krmkit, installed("argo") | chart(settings=SETTINGS + '# {{ repeat 17000000 "x" }}'))
    assert "limit of 16 MiB" in done.gaps["Application/argocd/shop"]


def app_of_apps():
    template = application("NAME", path="apps/NAME").replace("NAME", "{{ . }}")
    files = chart("root", "apps: [web]\n", apps=f"{{{{ range .Values.apps }}}}\n{template}{{{{ end }}}}\n")
    return files | {"apps/web/a.yaml": secret(PASSWORD, "web"), "apps/shop/a.yaml": secret(PASSWORD, "shop")}


def files_with_errors(done):
    return sorted((error["cluster"], error["file"]) for error in done.errors)


@pytest.mark.parametrize("arguments", [[], ["--entry", "root"]])
def test_a_chart_of_apps_is_an_entry(krmkit, arguments):
    done = check(krmkit, app_of_apps(), *arguments)
    assert files_with_errors(done) == [("root", "apps/web/a.yaml")]
    assert ("the values of root" in done.gaps) == (not arguments)


def test_each_cluster_gives_its_entry_its_own_values_files(krmkit):
    clusters = [{"name": "test", "entry": "root"}, {"name": "prod", "entry": "root", "valueFiles": ["prod.yaml"]}]
    config = manifest("krmkit.dev/v1", "Repository", "home", None, spec={"clusters": clusters})
    done = check(krmkit, app_of_apps() | {"krmkit.yaml": config, "prod.yaml": "apps: [shop]\n"})
    assert files_with_errors(done) == [("prod", "apps/shop/a.yaml"), ("test", "apps/web/a.yaml")]


def test_a_chart_that_applies_itself_is_rendered_as_its_application_says(krmkit):
    own = application("root", path="root", helm={"valuesObject": {"apps": ["shop"]}})
    done = check(krmkit, app_of_apps() | {"root/templates/root.yaml": own})
    assert (files_with_errors(done), done.covered["units"]) == ([("root", "apps/shop/a.yaml")], 2)
    assert "the values of root" not in done.gaps


def test_a_chart_of_apps_that_nothing_installs_beside_a_cluster_is_only_listed(krmkit):
    done = check(krmkit, app_of_apps() | release() | chart())
    assert (done.errors, done.gaps["root"]) == ([], "no unit that was followed installs this chart of apps")


def test_a_wrong_path_in_a_chart_of_apps_is_traced_to_the_values(krmkit):
    root = application("root", path="root", helm={"valueFiles": ["prod.yaml"]})
    done = check(krmkit, app_of_apps() | {"root.yaml": root, "root/prod.yaml": "apps:\n- wiki-new\n"})
    assert done.lines == [("root/prod.yaml", "- wiki-new")]


def test_a_release_whose_chart_folder_is_missing_is_an_error_at_its_path(krmkit):
    assert check(krmkit, release() | chart("charts/store")).lines == [
        ("clusters/prod/shop.yaml", "chart: ./charts/shop")
    ]


def test_a_set_in_the_values_of_argocd_apps_is_a_root_and_may_apply_its_own_chart(krmkit):
    template = yaml.safe_load(application("{{path.basename}}", path="{{path}}"))
    generator = {"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}
    sets = {"all": {"namespace": "argocd", "generators": [generator], "template": template}}
    files = {
        "apps/root/Chart.yaml": f"apiVersion: v2\nname: root\nversion: 1.0.0\n{REMOTE.replace('redis', 'argocd-apps')}",
        "apps/root/values.yaml": yaml.safe_dump({"argocd-apps": {"applicationsets": sets}}),
    }
    done = check(krmkit, files | chart("apps/shop", db=secret(PASSWORD)))
    assert done.found == [("secrets/clear-value", "apps/shop/templates/db.yaml", 6)]


def test_fix_corrects_the_value_that_a_template_prints(krmkit):
    template = FLANNEL.replace(FLANNEL.splitlines()[-1], "  net-conf.json: {{ .Values.config | quote }}")
    files = chart(values=f'config: |\n  {{"Network": "{WRONG}"}}\n', flannel=template, db=secret("{{ uuidv4 }}"))
    done = check(krmkit, files | release() | {"kubeadm.yaml": definition()}, "--fix")
    assert done.changed == {"charts/shop/values.yaml": [f'{{"Network": "{PODS}"}}']}


def test_diff_renders_anew_when_an_optional_values_file_is_removed(krmkit):
    helm = {"valueFiles": ["/envs/prod.yaml"], "ignoreMissingValueFiles": True}
    commit(chart() | {"argo/shop.yaml": application("shop", path="charts/shop", helm=helm), "envs/prod.yaml": "a: 1\n"})
    Path("repo/envs/prod.yaml").unlink()
    (cluster,) = json.loads(krmkit("diff", "HEAD", "repo", "--format", "json").out)["clusters"]
    assert [(one["change"], one["kind"]) for one in cluster["objects"]] == [("changed", "ConfigMap")]


def test_a_release_gets_only_what_its_source_holds(krmkit):
    files = release() | chart(settings=SETTINGS, draft='{{ fail "unfinished" }}')
    assert check(krmkit, files | {".sourceignore": "draft.yaml\n"}).errors == []
    done = check(krmkit, {".sourceignore": "/*\n!/clusters/\n"})
    assert done.lines == [("clusters/prod/shop.yaml", "chart: ./charts/shop")]
    assert ".sourceignore:1 leaves it out" in done.said


def test_a_charts_path_stops_at_the_root_of_its_source(krmkit):
    files = {name: text.replace("./charts", "../charts") for name, text in release().items()}
    done = check(krmkit, files | chart())
    assert (done.errors, done.covered["units"]) == ([], 2)


def test_the_old_patches_of_a_post_renderer_are_applied(krmkit):
    head = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop", "namespace": "flux-system"}}
    operations = [{"op": "add", "path": "/data/second", "value": "b"}]
    patches = {
        "patchesStrategicMerge": [head | {"data": {"first": "a"}}],
        "patchesJson6902": [{"target": {"version": "v1", "kind": "ConfigMap", "name": "shop"}, "patch": operations}],
    }
    files = release(postRenderers=[{"kustomize": patches}])
    write({name: text.replace("io/v2", "io/v2beta1") for name, text in files.items()} | chart(), "repo")
    printed = krmkit("build", "repo").out
    assert "  first: a\n  second: b\n" in printed


def test_a_chart_that_is_not_here_says_which_flag_would_render_it(krmkit):
    needs = "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n"
    apps = application("web", repoURL="https://charts.example.com", chart="web") + application("db", path="db")
    files = {"apps.yaml": apps, "db/Chart.yaml": f"apiVersion: v2\nname: db\nversion: 1.0.0\n{needs}"}
    asking = {gap["what"] for gap in check(krmkit, files).not_covered if "--enable-helm" in json.dumps(gap)}
    assert asking == {"the chart of Application/argocd/web", "the chart of Application/argocd/db"}


def test_a_releases_chart_in_another_repository_asks_for_a_checkout(krmkit):
    files = release(chart={"spec": {"chart": "shop", "sourceRef": {"kind": "GitRepository", "name": "team"}}})
    done = check(krmkit, files | {"clusters/prod/team.yaml": source("team", "https://git.example.com/team.git")})
    assert "--source team=DIR" in json.dumps(done.not_covered)
