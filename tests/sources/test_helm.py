"""Charts, as a PATH and in kustomizations, through the real Helm."""

import base64
import functools
import http.server
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from tests.cli.samples import step, write
from tests.rigs.sops import encrypt, make_age_key
from tests.rigs.tools import REPOSITORY, require, run
from tests.sources.samples import CHART, by_helm, chart, objects, snapshot, stand_in

VALUES = "password: hunter2\nsize: {cpu: 4}\n"
ENCODED = base64.b64encode(b"hunter2").decode()
IN_KUSTOMIZATION = "helmCharts: [{name: shop, releaseName: web, valuesFile: secret.yaml}]\n"
WAYS = {"chart": ["src/charts/shop", "--helm-values=src/secret.yaml"], "kustomization": ["src"]}


@pytest.fixture(autouse=True)
def _chart(_in_a_scratch_folder):
    require("helm")
    chart("src/charts/shop")
    write({"src/kustomization.yaml": IN_KUSTOMIZATION, "src/secret.yaml": VALUES})


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_a_chart_gives_what_helm_template_gives(krmkit, key, monkeypatch, helm):
    write({"secret.yaml": encrypt(VALUES, key), "last.yaml": "size: {memory: null}\nflag: no\n"})
    expected = by_helm("web", os.path.abspath("src/charts/shop"), "-n", "shop", "-f", "src/secret.yaml,last.yaml")
    stand_in(monkeypatch, "helm", f'exec {shutil.which(helm)} "$@"')
    flags = ["--helm-release=web", "--helm-namespace=shop", "--helm-values=secret.yaml", "--helm-values=last.yaml"]
    done = krmkit("render", "src/charts/shop", "--enable-helm", *flags)
    assert objects(done.out) == objects(expected), done.err
    assert objects(done.out)[1]["data"]["password"] == ENCODED


@pytest.mark.parametrize("way", WAYS)
def test_without_the_flag_the_error_names_it(krmkit, way):
    done = krmkit("render", *WAYS[way])
    assert (done.status, "only with --enable-helm" in done.err) == (1, True)


@pytest.mark.parametrize("way", WAYS)
def test_what_comes_of_decrypted_values_counts_as_decrypted_and_is_never_on_disk(krmkit, key, monkeypatch, way):
    write({"src/secret.yaml": encrypt(VALUES, key)})
    search = f'grep -rl -e hunter2 -e {ENCODED} "$TMPDIR" src >> {os.path.abspath("found")}'
    stand_in(monkeypatch, "helm", f'{search}; exec {shutil.which("helm")} "$@"')
    done = krmkit("render", *WAYS[way], "--enable-helm", "-o", "out")
    assert (done.status, "--write-plaintext" in done.err) == (1, True)
    assert Path("found").read_text() == ""


@pytest.mark.parametrize("way", WAYS)
def test_altered_values_are_refused(krmkit, key, way):
    write({"src/secret.yaml": "replicas_unencrypted: 9\n" + encrypt(VALUES, key)})
    done = krmkit("render", *WAYS[way], "--enable-helm")
    assert (done.status, done.out) == (1, "")
    assert "src/secret.yaml" in done.err
    assert "MAC" in done.err


def test_a_charts_own_values_may_be_encrypted_and_another_encrypted_file_is_pointed_out(krmkit, key):
    chart("shop", **{"values.yaml": encrypt(VALUES, key), "secrets.yaml": encrypt("a: 1\n", key)})
    done = krmkit("render", "shop", "--enable-helm")
    assert ENCODED in done.out
    assert "shop/secrets.yaml: Helm is not given this encrypted file" in done.err
    assert "not given" not in krmkit("render", "shop", "--enable-helm", "--helm-values=shop/secrets.yaml").err


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ('{{ required "give a host" .Values.host }}', "give a host"),
        ('{{ if eq .Values.password "hunter2" }}{{ fail (b64enc .Values.password) }}{{ end }}', "templates/bad.yaml:1"),
    ],
)
def test_an_error_keeps_its_cause_and_shows_no_decrypted_value(krmkit, key, way, template, cause):
    write({"src/secret.yaml": encrypt(VALUES, key), "src/charts/shop/templates/bad.yaml": template})
    errors = krmkit("render", *WAYS[way], "--enable-helm").err
    assert cause in errors
    assert "hunter2" not in errors
    assert ENCODED not in errors


@pytest.mark.parametrize("way", WAYS)
def test_a_schema_is_held_against_the_decrypted_values(krmkit, key, way):
    fields = {"password": {"pattern": "^[0-9]+$"}, "port": {"type": "integer"}}
    schema = json.dumps({"required": ["host"], "properties": fields})
    values = encrypt("password: hunter2\nport: 1\n", key)
    write({"src/secret.yaml": values, "src/charts/shop/values.schema.json": schema})
    errors = krmkit("render", *WAYS[way], "--enable-helm").err
    assert '"host" is a required property' in errors
    assert "at '/password'" in errors
    assert "/port" not in errors
    assert "hunter2" not in errors


def test_ciphertext_that_helm_has_printed_leads_to_the_flag(krmkit, key):
    write({"src/secret.yaml": encrypt(VALUES, key), "d.yaml": step("DecryptSops", "{mac: skip}")})
    piped = by_helm(os.path.abspath("src/charts/shop"), "-f", os.path.abspath("src/secret.yaml"))
    assert "--helm-values" in krmkit("render", "-", "-c", "d.yaml", stdin=piped).err


def test_a_release_name_cannot_be_a_flag(krmkit):
    write({"src/kustomization.yaml": "helmCharts: [{name: shop, ReleaseName: --debug}]"})
    assert "Helm would take this for a flag" in krmkit("render", "src", "--enable-helm").err


def test_a_link_in_a_chart_stays_within_the_root(krmkit, monkeypatch, tmp_path):
    write({"outside.txt": "private"})
    (tmp_path / "src/charts/shop/link.txt").symlink_to(tmp_path / "outside.txt")
    monkeypatch.setenv("KRMKIT_ROOT", "src")
    assert "lies outside" in krmkit("render", "src", "--enable-helm").err


@pytest.fixture
def repository(tmp_path):
    """The URL of a chart repository that has the chart."""
    run("helm", "package", "src/charts/shop", "-d", "served", env={"KUBECONFIG": os.devnull})
    run("helm", "repo", "index", "served", env={"KUBECONFIG": os.devnull})
    quiet = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(quiet, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_charts_are_fetched_without_writing_to_the_repository(krmkit, repository):
    dependencies = [
        {"name": "shop", "version": "1.0.0", "repository": repository},
        {"name": "near", "version": "1.0.0", "repository": "file://../near"},
    ]
    near = {"Chart.yaml": CHART["Chart.yaml"].replace("shop", "near")}
    write(near | {"templates/a.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: near}\n"}, "apps/near")
    pulled = {"name": "shop", "version": "1.0.0", "repo": repository, "releaseName": "pulled"}
    write(
        {
            "apps/all/Chart.yaml": "apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies:\n"
            + yaml.dump(dependencies),
            "apps/pull/kustomization.yaml": yaml.dump({"helmGlobals": {"configHome": "home"}, "helmCharts": [pulled]}),
        }
    )
    before = snapshot("apps")
    done = krmkit("render", "apps/all", "apps/pull", "--enable-helm")
    assert [item["metadata"]["name"] for item in objects(done.out)] == ["a", "near", "release-name", "pulled"]
    assert snapshot("apps") == before


def test_the_argo_cd_plugin_runs_helm_only_when_the_operator_allows_it(tmp_path):
    generate = yaml.safe_load((REPOSITORY / "integrations/argo-cd/plugin.yaml").read_text())["spec"]["generate"]
    keys = {name: make_age_key(tmp_path, name) for name in ("team-a", "team-b")}
    policy = (REPOSITORY / "integrations/argo-cd/sops-policy.yaml").read_text()
    write({"policy.yaml": policy.replace("/etc/krmkit/keys", str(tmp_path)).replace(".txt", "")})
    version = "apiVersion: v1\nkind: Namespace\nmetadata: {name: '{{ .Capabilities.KubeVersion.Minor }}'}\n"
    files = {"krmkit.yaml": "kind: Note\n", "secret.yaml": encrypt(VALUES, keys["team-a"]), "templates/v.yaml": version}
    chart("_cmp_server/1/app", **files)
    application = {
        "KRMKIT_SOPS_POLICY": str(tmp_path / "policy.yaml"),
        "ARGOCD_APP_PROJECT_NAME": "team-a",
        "ARGOCD_APP_NAME": "argocd_web",
        "ARGOCD_APP_NAMESPACE": "shop",
        "ARGOCD_ENV_HELM_VALUES": "secret.yaml",
        "KUBE_VERSION": "1.29",
    }

    def generated(**env):
        command, env = generate["command"] + generate["args"], os.environ | application | env
        return subprocess.run(command, cwd="_cmp_server/1/app", env=env, capture_output=True, text=True, check=False)

    assert "--enable-helm" in generated(ARGOCD_ENV_KRMKIT_ENABLE_HELM="true").stderr
    _, namespace, made = objects(generated(KRMKIT_ENABLE_HELM="true").stdout)
    assert (namespace["metadata"]["name"], made["metadata"]) == ("29", {"name": "web", "namespace": "shop"})
    assert made["data"]["password"] == ENCODED
    assert keys["team-a"].recipient in generated(KRMKIT_ENABLE_HELM="true", ARGOCD_APP_PROJECT_NAME="team-b").stderr
    outside = generated(KRMKIT_ENABLE_HELM="true", ARGOCD_ENV_HELM_VALUES="../../../policy.yaml")
    assert "lies outside" in outside.stderr


@pytest.mark.parametrize(
    "chart_fields",
    [
        None,
        "additionalValuesFiles: [last.yaml]",
        "valuesInline: {size: {cpu: null}}",
        "valuesInline: {flag: a}, valuesMerge: replace",
    ],
)
def test_encrypting_a_charts_own_values_changes_nothing(krmkit, key, chart_fields):
    write({"src/last.yaml": "size: {cpu: null}\n"})
    write({"src/kustomization.yaml": f"helmCharts: [{{name: shop, releaseName: web, {chart_fields}}}]\n"})
    way = ["src"] if chart_fields else ["src/charts/shop", "--helm-values=src/last.yaml"]
    plain = krmkit("render", *way, "--enable-helm")
    values = json.loads(base64.b64decode(objects(plain.out)[-1]["data"]["all"]))
    assert values["size"] == ({"cpu": 1, "memory": 2} if "Inline" in str(chart_fields) else {"memory": 2})
    write({"src/charts/shop/values.yaml": encrypt(CHART["values.yaml"], key)})
    assert krmkit("render", *way, "--enable-helm").out == plain.out


@pytest.mark.parametrize("way", WAYS)
def test_names_and_keys_that_a_chart_makes_of_decrypted_values_are_hidden(krmkit, key, way):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: for-%s}\ndata: {%s: a}\n"
    write({"src/charts/shop/templates/c.yaml": template % (" {{- .Values.who }}", " {{ .Values.token }}")})
    write({"src/secret.yaml": encrypt("who: canary-alice\ntoken: CANARY_TOKEN\n", key)})
    for flags in (["--check"], []):
        done = krmkit("render", *WAYS[way], "--enable-helm", "-o", "out", *flags)
        assert done.status == 1 and "canary" not in (done.out + done.err).lower()
    assert "password: (hidden, new)" in krmkit("render", *WAYS[way], "--enable-helm", "-o", "out", "--check").out
