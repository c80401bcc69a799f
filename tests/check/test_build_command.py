"""`krmkit build` prints one cluster's objects."""

import yaml

from tests.check.harness import application, bootstrap, config_map, manifest, source, unit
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
