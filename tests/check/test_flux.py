"""Following Flux trees."""

import json
import os
import random
from pathlib import Path

import pytest
import yaml

from krmkit.load.flux.substitution import BadExpression, substitute
from tests.check.harness import (
    PODS,
    URL,
    WRONG,
    bootstrap,
    check,
    config_map,
    definition,
    flannel,
    manifest,
    source,
    unit,
)
from tests.cli.samples import step, write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import run
from tests.rigs.upstream import upstream

AT_FAULT = [("cni/release.yaml", f"podCidr: {WRONG}")]


def repository(pods=WRONG, **spec):
    files = {"kubeadm.yaml": definition(), "cni/release.yaml": flannel(pods)}
    return bootstrap() | files | {"clusters/prod/cni.yaml": unit("cni", "./cni", **spec)}


def test_a_sound_repository_passes_and_says_what_was_covered(krmkit):
    done = check(krmkit, repository(PODS), "--strict")
    assert (done.status, done.results, done.gaps) == (0, [], {})
    assert (done.covered["units"], done.covered["objects"], done.covered["addons"]) == (2, 4, ["Flannel"])
    (cluster,) = done.covered["clusters"]
    assert (cluster["name"], cluster["units"]) == ("prod", 2)
    assert {"build", "networks"} <= set(cluster["checked"]) and "access" not in cluster["checked"]


@pytest.mark.parametrize(
    ("name", "units", "gaps"), [("flux2-kustomize-helm-example", 8, 0), ("flux2-multi-tenancy", 8, 2)]
)
def test_fluxs_own_examples_are_followed(krmkit, name, units, gaps):
    done = krmkit("check", upstream(f"repos/{name}/LICENSE").parent, "--format", "json", "--strict")
    report = json.loads(done.out)
    assert (done.status, report["covered"]["units"]) == (0, units)
    assert (
        len({gap["what"] for gap in report["notCovered"] if gap["why"] == "its source is another repository"}) == gaps
    )


@pytest.mark.parametrize(
    "entry",
    [
        {"clusters/prod/flux-system/gotk-sync.yaml": "# written by flux bootstrap\n"},
        {
            "instance.yaml": manifest(
                "fluxcd.controlplane.io/v1",
                "FluxInstance",
                "flux",
                spec={"sync": {"url": URL, "path": "clusters/prod"}},
            )
        },
        {"bootstrap/values.yaml": f"instance:\n  sync: {{url: '{URL}', path: clusters/prod}}\n"},
        {},
    ],
    ids=["placeholder", "instance", "values", "applied-by-nothing"],
)
def test_the_entry_is_found(krmkit, entry):
    files = {name: text for name, text in repository().items() if "gotk" not in name}
    done = check(krmkit, files | entry)
    assert (done.lines, done.errors[0]["cluster"]) == (AT_FAULT, "prod")


def test_a_base_is_no_entry_and_a_unit_that_is_switched_off_is_listed(krmkit):
    files = {
        "kubeadm.yaml": definition(),
        "clusters/prod/root.yaml": unit("root", "./overlay"),
        "overlay/kustomization.yaml": "resources: [../base]",
        "overlay/off.yaml": unit("off", "./missing"),
        "base/kustomization.yaml": "resources: [cni.yaml]",
        "base/cni.yaml": unit("cni", "./cni"),
        "cni/release.yaml": flannel(),
    }
    done = check(krmkit, files)
    assert (done.lines, done.covered["units"]) == (AT_FAULT, 2)
    assert done.gaps == {"overlay/off.yaml": "no unit that was followed applies it"}


def test_what_cannot_be_followed_is_listed_and_the_rest_is_checked(krmkit):
    other = {"kind": "GitRepository", "name": "tenant"}
    more = (
        source("tenant", "https://git.example.com/tenant")
        + unit("tenant", "./cni", sourceRef=other)
        + unit("far", "./far")
    )
    remote = {"far/kustomization.yaml": "resources: ['https://git.example.invalid/base']"}
    done = check(krmkit, repository() | remote | {"clusters/prod/more.yaml": more})
    assert done.lines == AT_FAULT
    assert done.gaps["Kustomization/flux-system/tenant"] == "its source is another repository"
    assert "remote base is not fetched" in done.gaps["far/kustomization.yaml:1"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "there is no folder bad"),
        ({"bad/kustomization.yaml": "resources: [gone.yaml]"}, "gone.yaml"),
        ({"bad/kustomization.yaml": "resources: [../bad]"}, "includes itself"),
        ({"bad/a.yaml": "a: [\n"}, "bad/a.yaml"),
        ({"bad/a.yaml": config_map("a", script="echo ${not a name}")}, "Flux cannot read a ${"),
        ({"bad/kustomization.yaml": "resources: [../../outside.yaml]"}, "outside"),
    ],
)
def test_a_unit_that_does_not_build_is_an_error(krmkit, files, cause):
    write({"outside.yaml": config_map("canary")})
    bad = {"clusters/prod/bad.yaml": unit("bad", "./bad", postBuild={"substitute": {"A": "1"}})}
    done = check(krmkit, repository() | bad | files)
    (failure,) = [error for error in done.errors if error["rule"] == "build/failed"]
    assert "Kustomization/flux-system/bad" in failure["message"]
    assert cause in failure["message"] + failure["file"]
    assert AT_FAULT[0] in done.lines


def test_a_link_out_of_the_repository_is_not_read(krmkit):
    write({"outside.yaml": flannel("10.9.0.0/16").replace("name: flannel", "name: canary")})
    write(repository(PODS), "repo")
    os.symlink("../../outside.yaml", "repo/cni/linked.yaml")
    done = check(krmkit, {})
    assert (done.status, done.gaps["cni/linked.yaml"]) == (0, "it is a link out of the repository")
    done = check(krmkit, {"cni/kustomization.yaml": "resources: [linked.yaml]\n"})
    assert "lies outside" in done.said
    assert "10.9.0.0" not in done.said


def test_what_git_ignores_is_not_judged(krmkit):
    write({".gitignore": "local/\n", "local/kubeadm.yaml": definition("old", "10.9.0.0/16")}, "repo")
    run("git", "init", "repo")
    write(repository(PODS), "repo")
    report = json.loads(krmkit("check", "repo", "--format", "json").out)
    assert (report["results"], report["notCovered"]) == ([], [])


def test_nothing_to_check_and_no_kustomize_are_errors(krmkit, monkeypatch):
    done = check(krmkit, {"plain/a.yaml": config_map("a")})
    assert (done.status, done.found) == (1, [("coverage/nothing-found", None, None)])
    assert check(krmkit, {}, "--entry", "plain").covered["objects"] == 1
    monkeypatch.setenv("PATH", "")
    (error,) = check(krmkit, {}).errors
    assert (error["rule"], "kustomize" in error["message"]) == ("coverage/cannot-start", True)


def test_a_cycle_is_a_warning_and_an_endless_tree_an_error(krmkit):
    files = bootstrap() | {
        "clusters/prod/a.yaml": unit("a", "./a"),
        "a/b.yaml": unit("b", "./b"),
        "b/a.yaml": unit("a", "./a"),
    }
    done = check(krmkit, files)
    assert (done.status, done.found) == (0, [("wiring/apply-cycle", "b/a.yaml", 2)])
    assert check(krmkit, {}, "--strict").status == 1
    growing = unit("x", "./b", namePrefix="${P}x", postBuild={"substitute": {"P": "${P}x"}})
    done = check(krmkit, {"a/b.yaml": unit("b", "./b", postBuild={"substitute": {"P": "p"}}), "b/a.yaml": growing})
    assert (done.status, "without end" in done.said) == (1, True)


def test_variables_come_in_order_and_an_encrypted_one_is_not_covered(krmkit):
    sources = [{"kind": "ConfigMap", "name": name} for name in ("first", "second")]
    files = repository("${PODS}", postBuild={"substituteFrom": sources})
    files["clusters/prod/later.yaml"] = unit("settings", "./settings")
    files["settings/all.yaml"] = config_map("first", PODS=PODS) + config_map("second", PODS=WRONG)
    assert check(krmkit, files).lines == [("settings/all.yaml", f"PODS: {WRONG}")]
    assert (
        check(krmkit, repository("${PODS}", postBuild={"substituteFrom": sources, "substitute": {"PODS": PODS}})).status
        == 0
    )
    done = check(krmkit, repository("${PODS}", postBuild={"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}))
    assert done.status == 0
    assert any("flannel" in what for what in done.gaps)


def test_a_parents_patch_reaches_its_children(krmkit):
    patch = {
        "target": {"kind": "Kustomization", "name": "cni"},
        "patch": "- {op: replace, path: /spec/path, value: ./cni}",
    }
    files = repository() | bootstrap(patches=[patch]) | {"clusters/prod/cni.yaml": unit("cni", "./missing")}
    assert check(krmkit, files).lines == AT_FAULT


def test_an_artifact_is_built_from_its_copy_rules(krmkit):
    rules = [
        {"from": "@git/cni/**", "to": "@artifact/base/"},
        {"from": "@git/overlay.yaml", "to": "@artifact/kustomization.yaml"},
    ]
    spec = {
        "sources": [{"alias": "git", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "cni", "copy": rules}],
    }
    files = repository(sourceRef={"kind": "ExternalArtifact", "name": "cni"}) | {
        "overlay.yaml": "resources: [base/release.yaml]"
    }
    files["clusters/prod/cni.yaml"] = files["clusters/prod/cni.yaml"].replace("./cni", "./")
    files["clusters/prod/z.yaml"] = manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", spec=spec)
    assert check(krmkit, files).lines == AT_FAULT
    assert check(krmkit, {}, "--fix").changed == {"cni/release.yaml": [f"podCidr: {PODS}"]}


def test_a_unit_with_a_kubeconfig_belongs_to_that_cluster(krmkit):
    network = {"pods": {"cidrBlocks": ["10.7.0.0/16"]}, "services": {"cidrBlocks": ["10.8.0.0/16"]}}
    fleet = manifest("cluster.x-k8s.io/v1beta2", "Cluster", "edge", spec={"clusterNetwork": network})
    fleet += unit("edge-cni", "./cni", kubeConfig={"secretRef": {"name": "edge-kubeconfig"}})
    (error,) = check(krmkit, repository(PODS) | {"clusters/prod/edge.yaml": fleet}).errors
    assert (error["cluster"], "10.7.0.0/16" in error["message"]) == ("edge", True)


def test_a_definition_is_never_guessed_and_the_config_in_the_warning_settles_it(krmkit):
    files = repository() | bootstrap("test") | {"clusters/test/cni.yaml": unit("cni", "./cni")}
    files |= {"kubeadm.yaml": definition("alpha"), "other.yaml": definition("beta", WRONG)}
    done = check(krmkit, files)
    (warning,) = (result for result in done.results if result["rule"] == "coverage/unpaired-definition")
    assert (warning["severity"], "prod, test" in warning["message"]) == ("warning", True)
    config = warning["message"].partition("none: ")[2].replace("FILE", "kubeadm.yaml", 1).replace("FILE", "other.yaml")
    done = check(krmkit, {"krmkit.yaml": config})
    assert (done.lines, [error["cluster"] for error in done.errors]) == (AT_FAULT, ["prod"])
    assert check(krmkit, {}, "--entry", "clusters/test").status == 0
    assert krmkit("render", "repo/cni", "-c", "repo/krmkit.yaml").status == 0


def test_a_step_replaces_the_default_and_one_that_generates_is_a_gap(krmkit):
    assert check(krmkit, repository() | {"krmkit.yaml": step("InjectCIDRs", f"{{pods: [{WRONG}]}}")}).status == 0
    done = check(krmkit, {"krmkit.yaml": step("ExpandAdmins", "{administrators: [a@example.com]}")})
    assert (done.lines, [gap["file"] for gap in done.not_covered]) == (AT_FAULT, ["krmkit.yaml"])
    done = check(krmkit, {"krmkit.yaml": step("InjectCIDRs", labels="{krmkit.dev/cluster: prdo}")})
    assert "this step is for none of the clusters, prod" in done.said


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("$A ${A} $${A} $$A ${UNSET}.", "$A a.b.c ${A} $A ."),
        ("${UNSET:=x} ${UNSET:-${A}!} ${A:-x} ${UNSET=}", "x a.b.c! a.b.c "),
        ("${#A} ${A^} ${A^^} ${A:2} ${A:2:1}", "5 A.b.c A.B.C b.c b"),
        ("${A#*.} ${A##*.} ${A%.*} ${A%%.*}", "b.c c a.b a"),
        ("${A/./-} ${A//./-} ${A/#a/x} ${A/%c/x} ${A//./}", "a-b.c a-b-c x.b.c a.b.x abc"),
        ("${SECRET} ${SECRET:=x} ${UNSET:=${SECRET}}", "${SECRET} ${SECRET:=x} ${UNSET:=${SECRET}}"),
    ],
)
def test_substitution_follows_flux(text, filled):
    assert substitute(text, lambda name: {"A": "a.b.c", "SECRET": None}.get(name, "")) == filled


def test_random_text_is_substituted_or_refused():
    rng, refused = random.Random(1), 0
    for _ in range(5000):
        text = "".join(rng.choices(["${", "${A", "}", "}", *"A$:-=/#%^,\\*[1"], k=rng.randrange(8)))
        try:
            substitute(text, lambda _: "a/1")
        except BadExpression as error:
            refused += text.startswith("${", error.position)
            continue
        # What is not known is left alone, so only the escapes change.
        assert "$$" in text or substitute(text, lambda _: None) == text
    assert 100 < refused < 4000


@pytest.mark.parametrize("has_instance", [True, False])
def test_a_source_that_is_made_outside_the_repository_is_followed(krmkit, has_instance):
    sync = {"name": "home", "url": URL, "path": "clusters/prod"}
    instance = manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec={"sync": sync})
    units = unit("cni", "./cni", sourceRef={"kind": "GitRepository", "name": "home"}) + instance * has_instance
    files = {"clusters/prod/cni.yaml": units, "cni/flannel.yaml": flannel(), "kubeadm.yaml": definition()}
    assert check(krmkit, files).lines == [("cni/flannel.yaml", f"podCidr: {WRONG}")]


def test_many_units_in_one_file_are_no_tree_that_multiplies(krmkit):
    tenants = "---\n".join(unit(f"t{n}", "./tenant") for n in range(220))
    done = check(krmkit, bootstrap() | {"clusters/prod/all.yaml": tenants, "tenant/a.yaml": config_map("a")})
    assert (done.errors, done.covered["units"]) == ([], 221)


def instance(*operations):
    target = {"kind": "Kustomization", "name": "(flux-system|tenants)"}
    patches = [{"target": target, "patch": yaml.safe_dump(list(operations))}] if operations else []
    spec = {"sync": {"url": URL, "path": "clusters/prod"}, "kustomize": {"patches": patches}}
    return {"clusters/prod/flux.yaml": manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec=spec)}


def test_a_flux_instances_own_patches_decide_what_is_decrypted(krmkit, age_key):
    secret = encrypt(manifest("v1", "Secret", "s", stringData={"a": "b"}), age_key, flags=SECRET_DATA_ONLY)
    files = {"clusters/prod/s.yaml": secret, "clusters/prod/apps.yaml": unit("apps", "./apps"), "apps/s.yaml": secret}
    decrypt = {"op": "add", "path": "/spec/decryption", "value": {"provider": "sops"}}
    children = [{"target": {"kind": "Kustomization"}, "patch": yaml.safe_dump([decrypt])}]
    for operations, faulty in (
        ([], ["apps/s.yaml", "clusters/prod/s.yaml"]),
        ([decrypt], ["apps/s.yaml"]),
        ([decrypt, {"op": "add", "path": "/spec/patches", "value": children}], []),
    ):
        assert sorted(file for file, _ in check(krmkit, files | instance(*operations)).lines) == faulty


def test_a_folder_that_only_another_branch_has_is_not_covered(krmkit):
    rendered = source("rendered", ref={"branch": "rendered"})
    rendered += unit("out", "./out", sourceRef={"kind": "GitRepository", "name": "rendered"})
    report = check(krmkit, bootstrap() | {"clusters/prod/out.yaml": rendered})
    assert report.status == 0 and "its revision is rendered" in report.gaps["Kustomization/flux-system/out"]


def test_a_whole_secret_among_a_charts_values_is_found(krmkit):
    def release(password):
        extra = [{"apiVersion": "v1", "kind": "Secret", "stringData": {"password": password}}]
        return bootstrap() | {"clusters/prod/r.yaml": flannel(None, values={"extraObjects": extra})}

    assert check(krmkit, release("hunter2")).lines == [("clusters/prod/r.yaml", "password: hunter2")]
    assert check(krmkit, release("{{ .Values.password }}")).status == 0


def test_a_folder_inside_a_work_tree_says_what_it_cannot_reach_and_keeps_to_gits_ignore_rules(krmkit, age_key):
    run("git", "init", "-q", Path.cwd())
    write({".sops.yaml": "creation_rules: []\n", ".gitignore": "age.key\n"})
    secret = encrypt(manifest("v1", "Secret", "s", stringData={"a": "b"}), age_key, flags=SECRET_DATA_ONLY)
    files = bootstrap(decryption={"provider": "sops"}) | {"clusters/prod/s.yaml": secret}
    report = check(krmkit, files | {"age.key": age_key.path.read_text()})
    assert report.status == 0 and "the recipients of clusters/prod/s.yaml" in report.gaps
    # A folder that is ignored as a whole was still asked for.
    for rule in ("repo/", "*"):
        write({".gitignore": rule})
        assert [error["file"] for error in check(krmkit, {}).errors] == ["age.key"]


def test_each_cluster_is_read_through_the_source_beside_its_entry_point(krmkit):
    files = {}
    for name in ("a", "b"):
        own = source("home", ignore=f"/*\n!/{name}\n")
        entry = unit("cluster", f"./{name}/flux", sourceRef={"kind": "GitRepository", "name": "home"})
        files |= {f"{name}/flux/config/cluster.yaml": own + entry, f"{name}/flux/c.yaml": config_map("c")}
    report = check(krmkit, files)
    assert (report.status, report.covered["units"], report.covered["objects"]) == (0, 2, 6)


def test_a_folder_that_the_source_ignores_is_not_passed_in_silence(krmkit):
    files = bootstrap() | {"clusters/prod/apps.yaml": unit("apps", "./apps"), "apps/deep/c.yaml": config_map("c")}
    report = check(krmkit, files | {".sourceignore": "/*\n!/clusters\n"})
    assert report.lines == [("clusters/prod/apps.yaml", "path: ./apps")]
    assert ".sourceignore:1 leaves it out" in report.said
    report = check(krmkit, {".sourceignore": "c.yaml\n"})
    assert (report.status, report.gaps["apps"]) == (0, "its source's ignore rules leave out all that it holds")
