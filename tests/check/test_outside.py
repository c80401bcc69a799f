"""What lies outside the repository: variables, and the files of other sources."""

import pytest

from tests.check.harness import (
    PODS,
    WRONG,
    application,
    bootstrap,
    check,
    commit,
    config_map,
    definition,
    flannel,
    manifest,
    source,
    unit,
)
from tests.cli.samples import step, tree, write

OTHER = "https://git.example.com/team.git"
CLEAR = manifest("v1", "Secret", "db", stringData={"password": "made-up-otter-12"})
FROM_OUTSIDE = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}


def found(done, rule):
    return [(file, line) for one, file, line in done.found if one == rule]


def with_variables():
    files = bootstrap() | {"clusters/prod/cni.yaml": unit("cni", "./cni", postBuild=FROM_OUTSIDE)}
    return files | {"cni/release.yaml": flannel("${PODS}"), "kubeadm.yaml": definition()}


def config(variables, more=""):
    return {"krmkit.yaml": step("Repository", f"\n  clusters:\n  - {{name: prod, {more}variables: {variables}}}")}


def test_variables_close_the_gap_that_asks_for_them(krmkit):
    done = check(krmkit, with_variables())
    assert "clusters/prod/cni.yaml" in [gap["file"] for gap in done.not_covered if "`variables`" in str(gap)]
    assert "ConfigMap/flux-system/settings" in check(krmkit, config("{OTHER: x}")).gaps
    done = check(krmkit, config(f"{{PODS: {WRONG}}}"))
    assert (found(done, "networks/addon-mismatch"), "ConfigMap/flux-system/settings" in done.gaps) == (
        [("krmkit.yaml", 7)],
        False,
    )
    done = check(krmkit, {}, "--fix")
    assert (done.changed, "defined outside the repository" in done.said) == ({}, True)


def test_the_repositorys_own_variable_wins(krmkit):
    files = with_variables() | {"clusters/prod/settings.yaml": config_map("settings", PODS=PODS)}
    assert not found(check(krmkit, files | config(f"{{PODS: {WRONG}}}")), "networks/addon-mismatch")


def test_variables_reach_a_cluster_that_is_named_only_by_the_walk(krmkit):
    files = {f"{name}/sync/ks.yaml": unit("apps", "./apps", postBuild=FROM_OUTSIDE) for name in ("prod", "test")}
    files |= {"apps/ks.yaml": unit("web", "./${APP}"), "web/db.yaml": CLEAR}
    done = check(krmkit, files | config("{APP: web}"))
    assert [one["cluster"] for one in done.errors if one["rule"].startswith("secrets/")] == ["prod"]


def tenant(path="./deploy"):
    declared = source("team", OTHER) + unit("team", path, sourceRef={"kind": "GitRepository", "name": "team"})
    return bootstrap() | {"clusters/prod/team.yaml": declared, "kubeadm.yaml": definition()}


def test_sources_places_a_source_in_a_folder(krmkit):
    done = check(krmkit, tenant() | {"vendor/team/deploy/cni.yaml": flannel()})
    assert [gap["what"] for gap in done.not_covered if "--source team=DIR" in str(gap)] == [
        "Kustomization/flux-system/team"
    ]
    done = check(krmkit, {"krmkit.yaml": step("Repository", "{sources: [{name: team, path: vendor/team}]}")})
    assert found(done, "networks/addon-mismatch") == [("vendor/team/deploy/cni.yaml", 12)]
    done = check(krmkit, {"krmkit.yaml": step("Repository", "{sources: [{name: taem, path: vendor/team}]}")})
    assert "the source taem" in done.gaps


def test_the_config_cannot_place_a_source_outside(krmkit):
    write({"team/deploy/db.yaml": CLEAR})
    done = check(krmkit, tenant() | {"krmkit.yaml": step("Repository", "{sources: [{name: team, path: ../team}]}")})
    assert done.found == [("coverage/cannot-start", "krmkit.yaml", 5)]


@pytest.mark.parametrize(("name", "folder", "shown"), [("team", "team", "../team"), (OTHER, "repo/ci/team", "ci/team")])
def test_source_reads_another_checkout_and_never_writes_it(krmkit, name, folder, shown):
    commit(tenant() | {".gitignore": "ci/\n"})
    write({"deploy/cni.yaml": flannel(), "deploy/db.yaml": CLEAR, "unused/ks.yaml": unit("x", "./gone")}, folder)
    before = tree(folder)
    done = check(krmkit, {}, "--source", f"{name}={folder}", "--fix")
    assert set(found(done, "networks/addon-mismatch")) == {(f"{shown}/deploy/cni.yaml", 12)}
    assert [one["file"] for one in done.errors if one["rule"].startswith("secrets/")] == [f"{shown}/deploy/db.yaml"]
    assert (tree(folder), "is in another repository" in done.said) == (before, True)
    assert check(krmkit, {}, "--source", f"{name}={folder}", "--since", "HEAD").errors == []


def test_a_source_reads_nothing_beside_itself(krmkit):
    write({"team/deploy/kustomization.yaml": "resources: [../../repo/a.yaml]\n"})
    done = check(krmkit, tenant() | {"a.yaml": config_map("a")}, "--source", "team=team")
    assert found(done, "build/failed") == [("../team/deploy/kustomization.yaml", 1)]


def test_an_application_reads_another_checkout_by_its_url(krmkit):
    write(
        {"plain/db.yaml": CLEAR, "built/kustomization.yaml": "resources: [a.yaml]", "built/a.yaml": flannel()}, "team"
    )
    files = {"apps.yaml": "".join(application(name, repoURL=OTHER, path=name) for name in ("plain", "built"))}
    done = check(krmkit, files | {"kubeadm.yaml": definition()}, "--source", "git@git.example.com:team=team")
    assert found(done, "networks/addon-mismatch") == [("../team/built/a.yaml", 12)]
    assert "../team/plain/db.yaml" in [one["file"] for one in done.errors]
