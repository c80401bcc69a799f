"""`krmkit build` prints one cluster's objects."""

import yaml

from tests.check.harness import URL, application, bootstrap, check, config_map, manifest, source, unit
from tests.cli.samples import write

CIPHERTEXT = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"


def build(krmkit, files, *arguments):
    write(files, "repo")
    done = krmkit("build", "repo", *arguments)
    done.objects = {f"{one['kind']}/{one['metadata']['name']}": one for one in yaml.safe_load_all(done.out)}
    return done


def test_known_variables_are_filled_in_and_the_rest_stays_as_written(krmkit):
    post_build = {"substitute": {"USER": "ana"}, "substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    files = bootstrap() | {
        "clusters/prod/vars.yaml": manifest("v1", "Secret", "vars", stringData={"TOKEN": CIPHERTEXT}),
        "clusters/prod/web.yaml": unit("web", "./web", postBuild=post_build),
        "web/login.yaml": manifest("v1", "Secret", "login", stringData={"user": "${USER}", "token": "${TOKEN}"}),
    }
    done = build(krmkit, files)
    assert done.status == 0
    assert done.objects["Secret/login"]["stringData"] == {"user": "ana", "token": "${TOKEN}"}
    assert done.objects["Secret/vars"]["stringData"] == {"TOKEN": CIPHERTEXT}
    assert "---\n# Kustomization/flux-system/web: web/login.yaml\n" in done.out


def test_several_clusters_need_a_choice(krmkit):
    files = bootstrap("prod") | bootstrap("test") | {"clusters/test/a.yaml": config_map("only-here")}
    done = build(krmkit, files)
    assert (done.status, done.out) == (1, "")
    assert "--cluster one of prod, test" in done.err
    assert "ConfigMap/only-here" in build(krmkit, {}, "--cluster", "test").objects
    assert "ConfigMap/only-here" not in build(krmkit, {}, "--cluster", "prod").objects


def test_a_gap_warns_and_a_failed_unit_fails_and_the_rest_is_printed(krmkit):
    foreign = source("other", "https://git.example.com/other.git")
    foreign += unit("tenant", "./x", sourceRef={"kind": "GitRepository", "name": "other"})
    done = build(krmkit, bootstrap() | {"clusters/prod/tenant.yaml": foreign})
    assert done.status == 0
    assert "not covered: Kustomization/flux-system/tenant" in done.err
    done = build(krmkit, {"clusters/prod/web.yaml": unit("web", "./missing")})
    assert done.status == 1
    assert "clusters/prod/web.yaml:8" in done.err
    assert "Kustomization/tenant" in done.objects


def test_an_applications_objects_are_printed(krmkit):
    done = build(krmkit, {"argo/web.yaml": application("web", path="web"), "web/a.yaml": config_map("a", k="v")})
    assert done.objects["ConfigMap/a"]["data"] == {"k": "v"}


def test_a_repository_with_nothing_to_build_is_an_error(krmkit):
    done = build(krmkit, {"README.md": "hello"})
    assert (done.status, done.out) == (1, "")
    assert "found nothing" in done.err


def test_an_object_gets_the_namespace_of_its_application(krmkit):
    app = application("web", path="web").replace("    server:", "    namespace: shop\n    server:")
    objects = manifest("v1", "Service", "a", None) + manifest("v1", "Namespace", "b", None) + config_map("c")
    done = build(krmkit, {"argo/web.yaml": app, "web/a.yaml": objects})
    spaces = {name: one["metadata"].get("namespace") for name, one in done.objects.items()}
    assert spaces == {"Service/a": "shop", "Namespace/b": None, "ConfigMap/c": "flux-system"}


def test_a_later_source_overrides_an_earlier_ones_object(krmkit):
    app = application("web", {"repoURL": URL, "path": "base"}, {"repoURL": URL, "path": "own"})
    files = {"base/a.yaml": config_map("a", k=1) + config_map("b"), "own/a.yaml": config_map("a", k="last")}
    done = build(krmkit, files | {"argo/web.yaml": app})
    assert (done.out.count("kind: ConfigMap"), done.objects["ConfigMap/a"]["data"]) == (2, {"k": "last"})
    assert check(krmkit, {}).errors == []


def test_a_hydrators_dry_source_is_built(krmkit):
    hydrator = {"drySource": {"repoURL": URL, "path": "web"}, "syncSource": {"targetBranch": "live", "path": "out"}}
    spec = {"destination": {"name": "in-cluster"}, "sourceHydrator": hydrator}
    app = manifest("argoproj.io/v1alpha1", "Application", "web", "argocd", spec=spec)
    assert list(build(krmkit, {"argo/web.yaml": app, "web/a.yaml": config_map("a")}).objects) == ["ConfigMap/a"]


def test_an_applications_remote_component_is_a_gap(krmkit):
    app = application("web", path="web", kustomize={"components": ["https://git.example.com/parts.git//tls"]})
    files = {"argo/web.yaml": app, "web/kustomization.yaml": "resources: [a.yaml]", "web/a.yaml": config_map("a")}
    done = build(krmkit, files)
    assert (done.status, list(done.objects)) == (0, ["ConfigMap/a"])
    assert "not covered: a part of web: this remote base is not fetched" in done.err


def test_a_resource_sets_objects_are_printed(krmkit):
    spec = {"inputs": [{"team": "a"}, {"team": "b"}], "resourcesTemplate": config_map("<< inputs.team >>")}
    files = {"clusters/prod/set.yaml": manifest("fluxcd.controlplane.io/v1", "ResourceSet", "teams", spec=spec)}
    assert {"ConfigMap/a", "ConfigMap/b", "ResourceSet/teams"} <= build(krmkit, bootstrap() | files).objects.keys()


def test_what_flux_drops_for_being_no_text_is_left_out_with_a_warning(krmkit):
    labelled = "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: a\n  labels:\n    app: a\n    v: ${N}\n"
    settings = {"postBuild": {"substitute": {"E": "", "N": "1"}}, "commonMetadata": {"labels": {"team": "x"}}}
    files = {"clusters/prod/web.yaml": unit("web", "./web", **settings), "web/a.yaml": config_map("${E}") + labelled}
    done = build(krmkit, bootstrap() | files)
    assert (done.status, "kind: ConfigMap" in done.out) == (0, False)
    assert done.objects["Service/a"]["metadata"]["labels"] == {"team": "x"}
    assert ("drops a ConfigMap" in done.err, "drops the labels of Service/a" in done.err) == (True, True)
