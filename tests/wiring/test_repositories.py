"""How sure the wiring rules are, given what else the repository holds and what could not be read."""

import pytest

from tests.check.harness import application, bootstrap, check, config_map, manifest, source, unit
from tests.cli.conftest import krmkit  # noqa: F401

pytestmark = pytest.mark.usefixtures("krmkit")

APPS = "clusters/prod/apps.yaml"
TENANT = source("tenant", "https://git.example.com/tenant") + unit(
    "tenant", "./deploy", sourceRef={"kind": "GitRepository", "name": "tenant"}
)


@pytest.fixture
def wiring(request):
    def run(files, *, is_bootstrapped=True):
        files = (bootstrap() if is_bootstrapped else {}) | {"web/a.yaml": config_map("web")} | files
        done = check(request.getfixturevalue("krmkit"), files)
        found = [one for one in done.results if one["rule"].startswith("wiring/")]
        return [(one["severity"], one["rule"].partition("/")[2], one["file"]) for one in found], done.gaps

    return run


def web(*dependencies, **spec):
    return unit("web", "./web", dependsOn=[{"name": name} for name in dependencies], **spec)


def release(**spec):
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec=spec)


def test_a_remote_chart_does_not_excuse_a_missing_dependency(wiring):
    assert wiring({APPS: web("database") + release()})[0] == [("error", "missing-dependency", APPS)]


def test_another_repository_may_hold_a_dependency(wiring):
    found, gaps = wiring({APPS: web("database", "tenatn") + TENANT})
    assert found == [("warning", "missing-dependency", APPS)]
    assert "Kustomization/flux-system/database" in gaps


def test_fluxs_own_manifests_hold_no_dependency(wiring):
    spec = {"url": "oci://registry.example.com/fluxcd/flux-manifests"}
    flux = manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", "flux", spec=spec)
    flux += unit("flux", "./", sourceRef={"kind": "OCIRepository", "name": "flux"})
    assert wiring({APPS: web("database") + flux})[0] == [("error", "missing-dependency", APPS)]


def test_a_remote_base_is_unlikely_to_hold_a_dependency(wiring):
    files = {"operator/kustomization.yaml": "resources: ['https://example.com/install.yaml']\n"}
    assert wiring({APPS: web("database") + unit("operator", "./operator")} | files)[0] == [
        ("warning", "missing-dependency", APPS)
    ]


def test_a_tenants_repository_may_depend_on_the_platforms_units(wiring):
    found, gaps = wiring({APPS: web("platform")}, is_bootstrapped=False)
    assert found == []
    assert "Kustomization/flux-system/platform" in gaps


def test_a_dependency_in_a_unit_that_fails_is_not_reported_again(wiring):
    files = {"data/kustomization.yaml": "resources: [ks.yaml]\nunknown: 1\n", "data/ks.yaml": unit("database", "./db")}
    assert wiring({APPS: web("database") + unit("data", "./data")} | files)[0] == []


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("bootstrap/charts.yaml", []),
        ("web/charts.yaml", [("error", "missing-source", APPS)]),
        ("by-hand/charts.yaml", [("warning", "missing-source", APPS)]),
        (".archive/charts.yaml", [("error", "missing-source", APPS)]),
    ],
)
def test_a_bootstrap_folder_counts_and_an_unlisted_file_does_not(wiring, file, expected):
    chart = {"spec": {"chart": "shop", "sourceRef": {"kind": "GitRepository", "name": "charts"}}}
    files = {file: source("charts", "https://git.example.com/charts")}
    files["web/kustomization.yaml"] = "resources:\n- a.yaml\n# - charts.yaml\n"
    assert wiring({APPS: web() + release(chart=chart)} | files)[0] == expected


def test_the_bootstrap_source_is_only_in_its_own_namespace(wiring):
    moved = web().replace("namespace: flux-system", "namespace: default")
    assert wiring({APPS: moved})[0] == [("error", "missing-source", APPS)]


def test_values_from_outside_git_are_a_gap_even_beside_a_config_map_of_their_name(wiring):
    entries = [{"kind": kind, "name": "shop"} for kind in ("ConfigMap", "Secret")]
    found, gaps = wiring({APPS: release(valuesFrom=entries) + config_map("shop", **{"values.yaml": "a: 1"})})
    assert found == []
    assert "Secret/flux-system/shop" in gaps


def test_a_release_for_another_cluster_finds_its_source_where_it_is_held(wiring):
    remote = {"kubeConfig": {"secretRef": {"name": "edge-kubeconfig"}}}
    chart = {"spec": {"chart": "shop", "sourceRef": {"kind": "GitRepository", "name": "chart"}}}
    charts = source("charts", "https://git.example.com/charts")
    assert wiring({APPS: release(chart=chart, **remote) + charts})[0] == [("error", "missing-source", APPS)]
    assert wiring({APPS: release(chart=chart, **remote) + charts.replace("name: charts", "name: chart")})[0] == []


def test_alike_copies_are_a_warning_and_a_namespace_may_be_shared(wiring):
    shared = config_map("web") + manifest("v1", "Namespace", "shop", None)
    files = {APPS: web() + unit("blog", "./blog"), "web/a.yaml": shared, "blog/a.yaml": shared}
    assert wiring(files)[0] == [("warning", "two-owners", "web/a.yaml")]


@pytest.mark.parametrize(("options", "count"), [("[]", 1), ("[CreateNamespace=true]", 0)])
def test_argo_cd_creates_a_namespace_when_it_is_told_to(wiring, options, count):
    app = application("web", path="web").replace("  destination:\n", "  destination:\n    namespace: shop\n")
    files = {
        "apps/root.yaml": application("root", path="apps"),
        "apps/web.yaml": f"{app}  syncPolicy: {{syncOptions: {options}}}\n",
        "apps/blog.yaml": manifest("v1", "Namespace", "blog", None),
        "web/a.yaml": manifest("v1", "ConfigMap", "web", None),
    }
    assert wiring(files, is_bootstrapped=False)[0] == [("warning", "missing-namespace", "web/a.yaml")] * count


def test_an_address_needs_a_namespace_that_the_cluster_has(wiring):
    apps = {APPS: web() + manifest("v1", "Namespace", "data", None)}
    assert wiring(apps | {"web/a.yaml": config_map("web", url="queue.data.svc")})[0] == []
    found = wiring({"web/a.yaml": config_map("web", url="queue.database.svc")})[0]
    assert found == [("warning", "missing-service", "web/a.yaml")]


def test_an_unused_claim_beside_a_release_shows_a_stale_name(wiring):
    claim = manifest("v1", "PersistentVolumeClaim", "shop")
    files = {"web/release.yaml": release(values={"persistence": {"data": {"existingClaim": "shop-config"}}})}
    assert wiring({APPS: web()} | files)[0] == []
    assert wiring({"web/claim.yaml": claim})[0] == [("warning", "missing-object", "web/release.yaml")]


def test_a_variable_makes_a_secrets_value_a_boolean(wiring):
    secret = manifest("v1", "Secret", "web", stringData={"debug": "${DEBUG}", "url": "db:${PORT}"})
    files = {APPS: web(postBuild={"substitute": {"DEBUG": "yes", "PORT": "5432"}}), "web/secret.yaml": secret}
    assert [found[:2] for found in wiring(files)[0]] == [("error", "variable-type")]


def test_a_release_elsewhere_shows_that_an_address_has_the_wrong_namespace(wiring):
    apps = web() + manifest("v1", "Namespace", "data", None) + release(values={"ingress": {"enabled": True}})
    files = {APPS: apps, "web/a.yaml": config_map("web", a="shop-api.ingress.svc", b="other.ingress.svc")}
    assert wiring(files)[0] == [("warning", "missing-service", "web/a.yaml")]


@pytest.mark.parametrize(
    ("parent", "child", "files"),
    [
        ({"wait": True}, {"dependsOn": [{"name": "apps"}]}, ["apps/ks.yaml"]),
        ({"dependsOn": [{"name": "web"}]}, {}, [APPS]),
        ({}, {"dependsOn": [{"name": "apps"}]}, []),
    ],
)
def test_a_unit_and_the_one_that_applies_it_may_wait_for_each_other(wiring, parent, child, files):
    found, _ = wiring({APPS: unit("apps", "./apps", **parent), "apps/ks.yaml": unit("web", "./web", **child)})
    assert found == [("warning", "dependency-cycle", file) for file in files]


def test_fluxs_controllers_make_charts_and_artifacts(wiring):
    chart = {"spec": {"chart": "shop", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}}
    spec = {"pathPattern": "@repo/charts/{app}", "artifacts": [{"name": "{app}-chart"}, {"name": "blog-charts"}]}
    apps = release(chart=chart) + manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec=spec)
    apps += manifest("source.toolkit.fluxcd.io/v1", "HelmChart", "other")
    for kind, name in ("HelmChart", "flux-system-shop"), ("ExternalArtifact", "blog-chart"):
        apps += release(chartRef={"kind": kind, "name": name}).replace("name: shop\n", f"name: {name}\n", 1)
    assert wiring({APPS: apps})[0] == []


@pytest.mark.parametrize(("destination", "severity"), [("shop", "warning"), ("other", "error")])
def test_an_operator_may_add_a_key_to_a_secret(wiring, destination, severity):
    apps = release(valuesFrom=[{"kind": "Secret", "name": "shop"}]) + manifest("v1", "Secret", "shop", data={"a": ""})
    apps += manifest("example.com/v1", "Lease", "x", spec={"destination": {"name": destination}})
    assert wiring({APPS: apps})[0] == [(severity, "missing-key", APPS)]


def test_an_empty_field_is_no_difference_between_two_copies(wiring):
    bare = manifest("v1", "ConfigMap", "web")
    files = {APPS: web() + unit("blog", "./blog"), "web/a.yaml": bare + "data: {}\n", "blog/a.yaml": bare}
    assert [found[:2] for found in wiring(files)[0]] == [("warning", "two-owners")]


@pytest.mark.parametrize(("spec", "count"), [({"storeRefs": [{"name": "shop"}]}, 1), ({"teams": ["shop"]}, 0)])
def test_a_release_cannot_make_its_own_namespace_and_an_operator_may(wiring, spec, count):
    apps = web(targetNamespace="shop") + manifest("v1", "Namespace", "data", None)
    files = {APPS: apps + manifest("example.com/v1", "Plan", "x", spec=spec), "web/a.yaml": release(values={"shop": 1})}
    assert wiring(files)[0] == [("warning", "missing-namespace", "web/a.yaml")] * count
