"""What applies each cluster's folder."""

from pathlib import Path

import pytest

from tests.cli.samples import step, tree, write
from tests.cli.test_ownership import CHART, FLEET, PAIR, PLANS, manifest, plan_of, planned, template
from tests.rigs.apiserver import load_objects

ARGO = step("PlanAddons", PLANS["argo"].replace("source: {", "source: {path: 'out/{cluster}', "))


def applier(name):
    (found,) = load_objects(Path(f"out/_sync/{name}.yaml").read_text())
    return found


def test_each_cluster_has_one_for_as_long_as_it_is_defined_and_in_every_shard(krmkit):
    for names in ("a", "ab", "b"):
        write({"all.yaml": "".join(map(template, names)), "krmkit.yaml": plan_of(CHART)}, "d")
        assert krmkit(*FLEET).status == krmkit(*FLEET, "-o", f"of-{names}", "--shard", "1/2").status == 0
        assert sorted(tree("out/_sync")) == [f"{name}.yaml" for name in names]
        assert tree(f"of-{names}/_sync") == tree("out/_sync")
    assert applier("b")["spec"]["path"] == "./out/b/management"


def test_it_has_the_plans_keys_and_account(krmkit):
    flux = "decryptionSecret: 'key-{cluster.labels.env}', kustomization: {serviceAccountName: '{cluster}', force: true}"
    write({**PAIR, "krmkit.yaml": plan_of(CHART).replace("version: '2.7'", flux)}, "d")
    assert krmkit(*FLEET).status == 0
    spec = applier("b")["spec"]
    assert spec["decryption"] == {"provider": "sops", "secretRef": {"name": "key-prod"}}
    assert (spec["serviceAccountName"], "force" in spec) == ("b", False)


def test_pruning_it_deletes_no_cluster(krmkit):
    bare = manifest("Cluster", "b", {"controlPlaneRef": {"kind": "Elsewhere", "name": "b"}}, "cluster.x-k8s.io/v1beta2")
    write({"all.yaml": template("a") + bare, "krmkit.yaml": plan_of(CHART)}, "d")
    assert krmkit(*FLEET).status == 0
    assert [f"cluster_fleet_{name}.yaml" in tree(f"out/{name}/management") for name in "ab"] == [False, True]
    assert [applier(name)["spec"].get("deletionPolicy") for name in "ab"] == [None, "Orphan"]


@pytest.mark.parametrize("is_flux", [True, False])
def test_a_cluster_whose_own_credential_flux_would_prune_goes_only_when_allowed(krmkit, is_flux):
    own = template("b", "b-token") + manifest("Secret", "b-token", None, "v1")
    plan = plan_of(CHART) if is_flux else ARGO
    planned({"a.yaml": template("a"), "b.yaml": own, "krmkit.yaml": plan})
    assert krmkit(*FLEET).status == 0
    Path("d/b.yaml").unlink()
    done = krmkit(*FLEET)
    assert (done.status, "Flux would delete Secret/b-token;" in done.err) == (is_flux, is_flux)
    assert Path("out/_sync/b.yaml").exists() == is_flux
    assert krmkit(*FLEET, "--allow-moves").status == 0
    assert not Path("out/_sync/b.yaml").exists()


def test_argo_cds_parent_is_never_pruned_and_a_new_cluster_passes_strict(krmkit):
    planned({"a.yaml": template("a"), "krmkit.yaml": ARGO})
    assert krmkit(*FLEET).err.count("merge their keys") == 1
    write({"d/b.yaml": template("b")})
    assert krmkit(*FLEET, "--strict").status == krmkit(*FLEET, "--check", "--strict").status == 0
    parent = applier("b")
    assert parent["metadata"]["annotations"] == {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
    assert (parent["metadata"]["name"], parent["spec"]["source"]["path"]) == ("b.management", "out/b/management")


@pytest.mark.parametrize("file", ["d/own.yaml", "fleet-sync.yaml"])
@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_cluster_that_the_users_own_leave_out_is_warned_of(krmkit, names, file):
    flux = "kustomize.toolkit.fluxcd.io/v1"
    own = "".join(manifest("Kustomization", name, {"path": f"./out/{name}/management/"}, flux) for name in names)
    write({**PAIR, "krmkit.yaml": plan_of(CHART)}, "d")
    Path(file).write_bytes(own.replace("\n", "\r\n").encode("utf-8-sig"))
    done = krmkit(*FLEET, "--strict")
    assert (done.status, "no Kustomization applies out/b/management" in done.err) == (names == "a", names == "a")


def test_a_cluster_that_is_named_like_anothers_addon_is_warned_of(krmkit):
    write({"all.yaml": template("a") + template("a-m"), "krmkit.yaml": plan_of(CHART)}, "d")
    assert "a has a Kustomization of this name too, so _sync/a-m.yaml" in krmkit(*FLEET).err


@pytest.mark.parametrize(("path", "clashes"), [("./apps/a", True), ("./out/a/management", False)])
def test_a_shared_kustomization_that_it_would_repoint_is_warned_of(krmkit, path, clashes):
    own = manifest("Kustomization", "a", {"path": path}, "kustomize.toolkit.fluxcd.io/v1")
    write({"a.yaml": template("a"), "own.yaml": own, "krmkit.yaml": plan_of(CHART)}, "d")
    done = krmkit(*FLEET, "--strict")
    assert (done.status, "_shared has a Kustomization of this name too" in done.err) == (clashes, clashes)


def test_a_sync_file_that_cannot_be_read_is_warned_of(krmkit):
    write({"fleet-sync.yaml": "spec:\n\tpath: x\n", "d/a.yaml": template("a"), "d/krmkit.yaml": plan_of(CHART)})
    assert "fleet-sync.yaml: this cannot be read as manifests" in krmkit(*FLEET).err
