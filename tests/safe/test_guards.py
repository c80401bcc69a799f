"""kustomize and Helm read only what krmkit has judged: no tag, schema or alias takes them further."""

import base64
import functools
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import pytest
import yaml

from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import config_map, step, write
from tests.rigs.sops import encrypt
from tests.rigs.tools import require, run
from tests.sources.conftest import _in_a_scratch_folder, key  # noqa: F401
from tests.sources.samples import CHART, by_helm, chart, encrypted, ksops, objects, secret, stand_in

# ruff: noqa: F811

ALIASES = "a0: &a0 [x,x,x,x,x,x,x,x,x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(5))
SWOLLEN = config_map("a") + ALIASES
WAYS = {"chart": "src/charts/shop", "kustomization": "src"}
PLUGIN = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\n"
SMALL_CPU = json.dumps({"properties": {"size": {"properties": {"cpu": {"maximum": 2}}}}})


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `served/` on loopback, and lists the paths that were asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            started.asked.append(self.path)

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "served")) as started:
        started.asked, started.url = [], f"http://127.0.0.1:{started.server_port}"
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def shop():
    require("helm")
    chart("src/charts/shop")
    write({"src/kustomization.yaml": "helmCharts: [{name: shop, releaseName: web}]\n"})


def add_subchart(files, *, archived):
    write({"Chart.yaml": CHART["Chart.yaml"].replace("shop", "db")} | files, "db")
    if archived:
        os.makedirs("src/charts/shop/charts")
        run("tar", "czf", "src/charts/shop/charts/db-1.0.0.tgz", "db")
    else:
        shutil.copytree("db", "src/charts/shop/charts/db")


@pytest.mark.parametrize(
    "files",
    [
        {"kustomization.yaml": "resources: [!!binary PATH]"},
        {"kustomization.yaml": "resources: [b]", "b/kustomization.yaml": "patches: [{path: !!binary PATH}]"},
        {"kustomization.yaml": "transformers: [p.yaml]", "p.yaml": PLUGIN + "path: !!binary PATH"},
        {"kustomization.yaml": yaml.dump({"transformers": [PLUGIN + "path: !!binary PATH"]})},
    ],
)
def test_a_tagged_path_is_refused(krmkit, server, files):
    path = base64.b64encode(f"{server.url}/a.yaml".encode()).decode()
    write({name: text.replace("PATH", path) for name, text in files.items()}, "src")
    write({f"src/{path}": config_map("decoy"), f"src/b/{path}": config_map("decoy")})
    done = krmkit("render", "src")
    assert (done.status, server.asked) == (1, [])
    assert "YAML tag" in done.err


@pytest.mark.parametrize(
    "kustomization", ["resources: [../../other]", "configMapGenerator: [{name: a, files: [link]}]"]
)
def test_a_build_stays_in_its_git_work_tree(krmkit, kustomization):
    write({"other/kustomization.yaml": "resources: [a.yaml]", "other/a.yaml": config_map("theirs")})
    write({"repo/app/kustomization.yaml": kustomization})
    Path("repo/app/link").symlink_to("../../other/a.yaml")
    run("git", "init", "-q", "--template=", "repo")
    done = krmkit("render", "repo/app")
    assert (done.status, done.out) == (1, "")
    assert "lies outside" in done.err


def test_a_chart_stays_in_its_git_work_tree_but_the_user_may_name_any_values(krmkit, shop):
    write({"mine.yaml": "password: mine"})
    run("git", "init", "-q", "--template=", "src")
    command = ("render", "src/charts/shop", "--enable-helm", "--helm-values=mine.yaml")
    assert base64.b64encode(b"mine").decode() in krmkit(*command).out
    Path("src/charts/shop/link").symlink_to(os.path.abspath("mine.yaml"))
    assert "lies outside" in krmkit(*command).err


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("where", ["chart", "subchart", "archive"])
def test_a_schema_reads_no_url_and_no_other_file(krmkit, shop, server, tmp_path, way, where):
    write({"served/s.json": '{"required": ["not-yours"]}'})
    references = [{"$ref": f"{server.url}/s.json"}, {"$ref": f"file://{tmp_path}/served/s.json"}]
    files = {"values.schema.json": json.dumps({"allOf": references[:: 1 if way == "chart" else -1]})}
    if where == "chart":
        write(files, "src/charts/shop")
    else:
        add_subchart(files, archived=where == "archive")
    done = krmkit("render", WAYS[way], "--enable-helm")
    assert (done.status, server.asked, "not-yours" in done.err) == (0, [], False)
    assert "values.schema.json: the values were not checked" in done.err


def test_a_fetched_charts_schema_reads_no_url(krmkit, shop, server):
    write({"src/charts/shop/values.schema.json": json.dumps({"$ref": f"{server.url}/s.json"})})
    run("helm", "package", os.path.abspath("src/charts/shop"), "-d", os.path.abspath("served"))
    run("helm", "repo", "index", os.path.abspath("served"))
    write({"app/kustomization.yaml": f"helmCharts: [{{name: shop, version: 1.0.0, repo: '{server.url}'}}]"})
    assert krmkit("render", "app", "--enable-helm").status == 0
    assert set(server.asked) == {"/index.yaml", "/shop-1.0.0.tgz"}


@pytest.mark.parametrize("helm", ["helm", "helm3"])
@pytest.mark.parametrize("archived", [False, True])
def test_a_subcharts_schema_holds_for_its_final_values_while_it_is_enabled(krmkit, shop, monkeypatch, helm, archived):
    stand_in(monkeypatch, "helm", f'exec {require(helm)} "$@"')
    add_subchart({"values.schema.json": SMALL_CPU, "values.yaml": "size: {cpu: 3}"}, archived=archived)
    dependency = "dependencies: [{name: db, version: 1.0.0, alias: main, condition: main.enabled}]"
    write({"src/charts/shop/Chart.yaml": CHART["Chart.yaml"] + dependency})
    for values, status in [("{size: {cpu: 2}}", 0), ("{enabled: false}", 0), ("{enabled: true}", 1)]:
        write({"v.yaml": f"main: {values}"})
        done = krmkit("render", "src/charts/shop", "--enable-helm", "--helm-values=v.yaml")
        assert done.status == status, done.err
    assert "at '/size/cpu'" in done.err


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ("valuesInline: {size: {cpu: 3}}", 1),
        ("valuesInline: {size: {cpu: 3}}, valuesMerge: merge", 0),
        ("valuesFile: big.yaml", 1),
        ("valuesFile: big.yaml, valuesInline: {size: {cpu: 2}}", 0),
        ("additionalValuesFiles: [big.yaml]", 1),
    ],
)
def test_a_schema_holds_for_the_values_that_kustomize_gives(krmkit, shop, fields, status):
    write({"src/charts/shop/values.schema.json": SMALL_CPU, "src/big.yaml": "size: {cpu: 3}"})
    write({"src/kustomization.yaml": f"helmCharts: [{{name: shop, releaseName: web, {fields}}}]"})
    done = krmkit("render", "src", "--enable-helm")
    assert (done.status, "at '/size/cpu'" in done.err) == (status, bool(status)), done.err


def test_a_schema_error_quotes_no_value(krmkit, shop):
    rules = [{"const": 1}, {"enum": [1]}, {"not": {}}, {"anyOf": [False]}, {"unevaluatedItems": False}, False]
    rules += [{"items": {"maxLength": 1, "pattern": "^x", "type": "integer"}}, {"contains": False}, {"maxItems": 0}]
    schema = json.dumps({"properties": {"list": {"allOf": rules}}})
    write({"values.schema.json": schema, "values.yaml": "list: [hunter2]"}, "src/charts/shop")
    errors = krmkit("render", "src/charts/shop", "--enable-helm").err
    assert ("at '/list'" in errors, "hunter2" in errors) == (True, False)


@pytest.mark.parametrize(
    ("kustomization", "files"),
    [
        ("resources: [a.yaml]", {"a.yaml": SWOLLEN}),
        ("patches: [{path: a.yaml}]", {"a.yaml": SWOLLEN}),
        (yaml.dump({"patches": [{"patch": SWOLLEN}]}), {}),
        (yaml.dump({"patchesStrategicMerge": [SWOLLEN]}), {}),
        ("transformers: [a.yaml]", {"a.yaml": PLUGIN + ALIASES}),
        ("configurations: [a.yaml]", {"a.yaml": ALIASES}),
        (ALIASES, {}),
        (None, {"charts/shop/values.yaml": ALIASES}),
        (None, {"charts/shop/templates/a.yaml": SWOLLEN + "b: {{ .Release.Name }}"}),
        ("helmCharts: [{name: shop, valuesFile: a.yaml}]", {"a.yaml": ALIASES}),
    ],
)
def test_aliases_are_refused_before_a_program_runs(krmkit, shop, monkeypatch, kustomization, files):
    write(files | ({"kustomization.yaml": kustomization} if kustomization else {}), "src")
    for program in ("kustomize", "helm"):
        stand_in(monkeypatch, program, f"touch {os.path.abspath('ran')}")
    done = krmkit("render", "src", "--enable-helm")
    assert (done.status, os.path.exists("ran")) == (1, False)
    assert "aliases expand" in done.err


def test_a_few_aliases_are_built(krmkit):
    write({"a.yaml": config_map("a") + "data: {a: &x one, b: *x}", "kustomization.yaml": "resources: [a.yaml]"}, "src")
    assert objects(krmkit("render", "src").out)[0]["data"] == {"a": "one", "b": "one"}


@pytest.mark.parametrize("field", ["stringData", "data"])
def test_a_merge_keeps_the_secrets_keys_or_fails(krmkit, key, field):
    merge = "secretGenerator: [{name: db, behavior: merge, literals: [user=shop]}]"
    write({"base/kustomization.yaml": "generators: [g.yaml]", "base/g.yaml": ksops("db.yaml")})
    write({"base/db.yaml": encrypted(secret(**{field: {"password": "aHVudGVyMg=="}}), key)})
    write({"prod/kustomization.yaml": f"resources: [../base]\nnamePrefix: a-\n{merge}"})
    done = krmkit("render", "prod")
    if field == "data":
        assert set(objects(done.out)[0]["data"]) == {"password", "user"}
    else:
        assert (done.status, done.out, "drops all of its stringData" in done.err) == (1, "", True)


@pytest.mark.parametrize(
    ("merged", "status"),
    [("db, namespace: a", 1), ("db, namespace: b", 0), ("db-admin, namespace: a", 0), ("db, namespace: c", 1)],
)
def test_a_merge_is_refused_only_for_the_secret_that_loses_keys(krmkit, merged, status):
    fields = {
        "db, namespace: a": "stringData: {password: one}",
        "db, namespace: b": "data: {token: eA==}",
        "db, namespace: c": "stringData: {password: two}",
        "db-admin, namespace: a": "data: {password: eA==}",
    }
    secrets = (f"---\n{{apiVersion: v1, kind: Secret, metadata: {{name: {n}}}, {f}}}\n" for n, f in fields.items())
    merge = f"secretGenerator: [{{name: {merged}, behavior: merge, literals: [user=shop]}}]"
    write({"src/all.yaml": "".join(secrets), "src/kustomization.yaml": f"resources: [all.yaml]\n{merge}"})
    assert krmkit("render", "src").status == status


@pytest.mark.parametrize("entry", ["password=hunter2", "hunter2", "password=/hunter2", "password=../../hunter2"])
def test_a_password_among_a_generators_files_is_not_printed(krmkit, monkeypatch, tmp_path, entry):
    monkeypatch.setenv("KRMKIT_ROOT", str(tmp_path))
    write({"src/kustomization.yaml": f"secretGenerator:\n- name: a\n  files: [{entry}]\n"})
    errors = krmkit("render", "src").err
    assert ("src/kustomization.yaml:3" in errors, "hunter2" in errors) == (True, False)


@pytest.mark.parametrize("spec", ["{}", "{mac: skip}"])
@pytest.mark.parametrize(
    ("data", "field"),
    [
        ("stringData: {password: {{ .Values.password | quote }} }", "stringData.password"),
        ("data: {password: {{ .Values.password | b64enc }} }", "data.password"),
        ("stringData: {url: 'db://shop:{{ .Values.password }}@db'}", "stringData.url"),
    ],
)
def test_ciphertext_from_helm_is_named_by_its_field(krmkit, shop, key, spec, data, field):
    write({"src/charts/shop/templates/secret.yaml": f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\n{data}"})
    write({"v.yaml": encrypt("password: hunter2\n", key), "d.yaml": step("DecryptSops", spec)})
    piped = by_helm(os.path.abspath("src/charts/shop"), "-f", os.path.abspath("v.yaml"))
    done = krmkit("render", "-", "-c", "d.yaml", stdin=piped)
    assert (done.status, field in done.err, "--helm-values" in done.err, "skip" in done.err) == (1, True, True, False)
