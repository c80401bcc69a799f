"""`--enable-helm`, against a chart repository and an OCI registry on loopback."""

import functools
import http.server
import json
import re
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.check.charts import FLANNEL, NEEDS_HOST, SCHEMA, chart, installed, release, secret
from tests.check.harness import PODS, WRONG, application, check, definition, manifest
from tests.cli.samples import write
from tests.rigs.processes import Daemon, free_ports
from tests.rigs.tools import require, run

# Its user has the name that the chart has for a default password.
GOOD = {"database": {"host": "db", "user": "postgres"}}
SOURCES = "source.toolkit.fluxcd.io/v1"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Serve two charts. `shop` has two objects, one of them a Secret with a default password."""
    require("helm")
    folder, requests = tmp_path_factory.mktemp("served"), []
    files = chart("shop", "database: {}\nadmin: postgres\n", settings=NEEDS_HOST, db=secret("{{ .Values.admin }}"))
    write(files | {"shop/values.schema.json": SCHEMA}, str(folder))
    write(chart("flannel", settings=FLANNEL, cookie=secret("{{ randAlphaNum 24 }}")), str(folder))
    run("helm", "package", "shop", "flannel", cwd=folder)
    run("helm", "repo", "index", ".", cwd=folder)
    log = {"log_message": lambda handler, *_: requests.append(handler.path)}
    handler = functools.partial(type("Logging", (http.server.SimpleHTTPRequestHandler,), log), directory=folder)
    host = f"127.0.0.1:{free_ports(1)[0]}"
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        Daemon(["crane", "registry", "serve", f"--address={host}"], log=folder / "log") as registry,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        registry.wait_until(lambda: "serving on" in registry.output())
        pushed = run("helm", "push", "--plain-http", "shop-1.0.0.tgz", f"oci://{host}/charts", cwd=folder)
        digest = re.search(r"sha256:\w+", pushed.stdout + pushed.stderr)[0]
        url = f"http://127.0.0.1:{server.server_port}"
        yield SimpleNamespace(
            url=url, oci=f"oci://{host}/charts", digest=digest, asked=lambda: len(requests) + len(registry.output())
        )
        server.shutdown()


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def declared(way, served, values, version="1.0.0"):
    if way == "argo":
        source = {"repoURL": served.url, "chart": "shop", "targetRevision": version, "helm": {"valuesObject": values}}
        return {"shop.yaml": application("shop", **source)}
    if way == "kustomize":
        files = installed(way, values)
        text = files["app/kustomization.yaml"].replace(
            "  releaseName", f"  repo: {served.url}\n  version: {version}\n  releaseName"
        )
        return files | {"app/kustomization.yaml": text}
    if way == "dependency":
        more = f"dependencies: [{{name: shop, version: '{version}', repository: '{served.url}'}}]\n"
        app = application("shop", path="umbrella", helm={"valuesObject": {"shop": values}})
        return {"shop.yaml": app, "umbrella/Chart.yaml": f"apiVersion: v2\nname: umbrella\nversion: 1.0.0\n{more}"}
    if way in ("tag", "digest"):
        reference = {"tag": version} if way == "tag" else {"digest": served.digest}
        source = manifest(
            SOURCES,
            "OCIRepository",
            "charts",
            spec={"url": f"{served.oci}/shop", "insecure": True, "ref": reference, "interval": "1h"},
        )
        files = release(chartRef={"kind": "OCIRepository", "name": "charts"}, values=values)
    else:
        spec = {"url": served.url} if way == "http" else {"url": served.oci, "type": "oci", "insecure": True}
        source = manifest(SOURCES, "HelmRepository", "charts", spec=spec)
        settings = {"chart": "shop", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
        files = release(chart={"spec": settings}, values=values)
    return files | {"clusters/prod/source.yaml": source}


@pytest.mark.parametrize("way", ["http", "oci", "tag", "digest", "argo", "kustomize", "dependency"])
def test_a_remote_chart_is_fetched_once_and_only_with_the_flag(krmkit, served, way):
    before = served.asked()
    without = check(krmkit, declared(way, served, GOOD))
    assert served.asked() == before
    done = check(krmkit, {}, "--enable-helm")
    assert (done.found, done.covered["objects"]) == ([], without.covered["objects"] + 2)
    before = served.asked()
    done = check(krmkit, declared(way, served, GOOD | {"web": {"replicas": "two"}}), "--enable-helm")
    assert [line for _, line in done.lines] == ["replicas: two"]
    assert served.asked() == before


@pytest.mark.parametrize("way", ["http", "oci"])
def test_a_range_is_fetched_in_each_run_and_a_template_may_refuse_the_values(krmkit, served, way):
    done = check(krmkit, declared(way, served, {"database": {"port": 1}}, "1.x"), "--enable-helm")
    assert done.lines == [("clusters/prod/shop.yaml", "port: 1")]
    assert not Path("cache").exists()


def test_a_version_that_the_index_lacks_is_an_error(krmkit, served):
    done = check(krmkit, declared("http", served, GOOD, "2.0.0"), "--enable-helm")
    assert [(one["rule"], one["file"]) for one in done.errors] == [("build/failed", "clusters/prod/shop.yaml")]
    assert "has no shop 2.0.0" in done.said


def test_a_repository_that_does_not_answer_is_a_gap(krmkit, served):
    gone = SimpleNamespace(url=f"{served.url}/gone")
    done = check(krmkit, declared("http", gone, GOOD), "--enable-helm")
    assert (done.errors, done.gaps["HelmRelease/flux-system/shop"]) == (
        [],
        "its chart was not fetched: it was not found",
    )
    assert "clusters/prod/shop.yaml" in json.dumps(done.not_covered)


def test_fix_corrects_a_releases_values_and_names_what_its_chart_then_renders(krmkit, served):
    files = declared("http", served, {"podCidr": WRONG}) | {"kubeadm.yaml": definition()}
    files["clusters/prod/shop.yaml"] = files["clusters/prod/shop.yaml"].replace("chart: shop", "chart: flannel")
    done = check(krmkit, files, "--enable-helm", "--fix")
    assert (done.errors, done.changed) == ([], {"clusters/prod/shop.yaml": [f"podCidr: {PODS}"]})
    assert [one["message"].split()[0] for one in done.results if "changed too" in one["message"]] == [
        "ConfigMap/kube-flannel/kube-flannel-cfg"
    ]


def test_a_schema_makes_helm_ask_no_server(krmkit, served):
    before, schema = served.asked(), json.dumps({"$ref": f"{served.url}/shop/values.schema.json"})
    done = check(krmkit, installed("argo") | chart() | {"charts/shop/values.schema.json": schema}, "--enable-helm")
    assert (done.errors, served.asked()) == ([], before)
    assert "refers to a URL" in done.gaps["the values of Application/argocd/shop"]
