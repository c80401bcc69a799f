"""What Flux builds beyond its libraries, which tests/oracles compares with: artifacts, settings and partial builds."""

import os

import pytest
import yaml

from krm_sdk import KrmError, KubeObject
from krmkit.kube.flux_controller import controllers_among
from krmkit.load.flux.artifacts import GeneratedArtifact, artifact_files
from krmkit.load.source_artifact import Packing, SourceArtifact
from krmkit.root import Root
from tests.check.harness import URL, bootstrap, check, config_map, manifest, source, unit
from tests.cli.samples import write

REMOTE = "https://git.example.com/other.git//deploy"
GATE = "--feature-gates=ExternalArtifact=true,StrictPostBuildSubstitutions="
FROM_ARTIFACT = {"kind": "ExternalArtifact", "name": "web"}


def web(files, **spec):
    return bootstrap() | {"clusters/prod/web.yaml": unit("web", "./web", **spec)} | files


def built(krmkit, files):
    """Return the exit status of `krmkit build`, and its ConfigMaps' data by name."""
    write(files, "repo")
    done = krmkit("build", "repo")
    maps = (one for one in yaml.safe_load_all(done.out) if one["kind"] == "ConfigMap")
    return done.status, {one["metadata"]["name"]: one["data"] for one in maps}


def failures(done):
    return [(file, line) for rule, file, line in done.found if rule == "build/failed"]


def controller(tag, *args):
    container = {"name": "manager", "image": f"registry.example.com/kustomize-controller{tag}", "args": list(args)}
    return manifest("apps/v1", "Deployment", "controller", spec={"template": {"spec": {"containers": [container]}}})


def instance(version, target="kustomize-controller", patch=""):
    patches = [{"target": {"name": target}, "patch": patch}]
    spec = {"distribution": {"version": version}, "kustomize": {"patches": patches}}
    return manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec=spec)


def generator(*copy, name="web", **spec):
    sources = [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}]
    spec |= {"sources": sources, "artifacts": [{"name": name, "copy": list(copy)}]}
    return manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "apps", spec=spec)


@pytest.mark.parametrize(
    ("text", "is_strict"),
    [
        (controller(":v1.9.0@sha256:aa"), True),
        (controller(":v1.10.1"), True),
        (controller(":v1.8.5"), False),
        (controller(":v0.35.1"), False),
        (controller("@sha256:aa"), None),
        (controller(":v1.9.0", f"{GATE}false"), False),
        (controller(":latest", f"{GATE}false", f"{GATE}true"), True),
        (controller(":v1.9.0", "--feature-gates=${GATES}"), None),
        (instance("2.9.x"), True),
        (instance(">=2.9.1"), True),
        (instance("2.8.3"), False),
        (instance("2.x"), None),
        (instance(">=2.7"), None),
        (instance("2.x", patch=f"- {{op: add, path: /a, value: '{GATE}true'}}"), True),
        (instance("2.9.x", patch=f"# value: {GATE}false"), True),
        (instance("2.9.x", "helm-controller", f"value: {GATE}false"), True),
    ],
)
def test_strictness_comes_from_the_version_and_the_gate(text, is_strict):
    assert [one.is_strict for one in controllers_among([KubeObject.parse(text)])] == [is_strict]


def test_an_unset_variable_is_judged_by_the_flux_that_holds_the_kustomization(krmkit):
    files = {"web/a.yaml": config_map("a", x="${A}-${B}")}
    to_edge = {"postBuild": {"substitute": {"A": "a"}}, "kubeConfig": {"secretRef": {"name": "edge"}}}
    for text, severity in (("", "warning"), (controller(":v1.9.0"), "error")):
        done = check(krmkit, web(files, **to_edge) | {"clusters/prod/controller.yaml": text})
        unset = [one for one in done.results if one["rule"] == "build/unset-variable"]
        assert [(one["severity"], one["file"], one["line"]) for one in unset] == [(severity, "web/a.yaml", 8)]
    done = check(krmkit, web({}, postBuild={"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}))
    assert "not set" not in done.said


@pytest.mark.parametrize(
    ("copy", "wanted"),
    [
        ({"from": "apps/web/**", "exclude": ["tests"]}, {"a.yaml", "charts/x/c.yaml"}),
        ({"from": "apps/**", "exclude": ["**/charts/**", "t.{yaml,yml}"]}, {"web/a.yaml"}),
        ({"from": "apps/web", "to": "out", "exclude": ["charts/x"]}, {"out/web/a.yaml", "out/web/tests/t.yaml"}),
        ({"from": "apps/*/*.yaml"}, {"apps/web/a.yaml"}),
        ({"from": "apps/web/a.yaml", "to": "b.yaml"}, {"b.yaml"}),
        ({"from": "apps/web/a.yaml", "to": "b/"}, {"b/a.yaml"}),
        ({"from": "apps/web/a.yaml", "exclude": ["*.yaml"]}, set()),
        ({"from": "apps/web/*.yaml", "exclude": ["a.yaml"]}, "excludes all"),
        ({"from": "apps/web/.sops.yaml"}, "no file"),
        ({"from": "../apps"}, "leads out"),
    ],
)
def test_a_copy_rule_takes_what_source_watcher_takes(tmp_path, copy, wanted):
    write(dict.fromkeys(["a.yaml", ".sops.yaml", "tests/t.yaml", "charts/x/c.yaml"], ""), tmp_path / "apps/web")
    rule = copy | {"from": f"@repo/{copy['from']}", "to": f"@artifact/{copy.get('to', '')}"}
    origin = SourceArtifact(Root.of_repository(str(tmp_path)), Packing())
    try:
        placed = artifact_files(GeneratedArtifact("web", KubeObject({"copy": [rule]})), lambda _: origin)
        assert {path for path in placed if placed[path]} == wanted
    except KrmError as error:
        assert wanted in str(error)


def test_a_path_pattern_makes_an_artifact_of_each_folder_without_what_the_source_ignores(krmkit):
    made = generator({"from": "@repo/apps/{app}/**", "to": "@artifact/"}, name="{app}", pathPattern="@repo/apps/{app}")
    files = bootstrap() | {"clusters/prod/web.yaml": made + unit("web", "./", sourceRef=FROM_ARTIFACT)}
    files |= {"apps/Web/a.yaml": config_map("a", k="v"), "apps/db/b.yaml": config_map("b", k="v")}
    files |= {"apps/Web/values.yaml": "replicas: 1\n", ".sourceignore": "values.yaml\n"}
    assert built(krmkit, files) == (0, {"a": {"k": "v"}})
    for args, found in (([], ["build/switched-off"]), ([f"{GATE}true"], [])):
        done = check(krmkit, {"clusters/prod/controller.yaml": controller(":v1.8.0", *args)})
        assert [rule for rule, _, _ in done.found if rule.startswith("build/")] == found


def test_what_is_not_known_of_a_source_fails_nothing(krmkit):
    """An OCI artifact is filled by a script, and a source outside the repository may have its own `ignore`."""
    files = {"web/kustomization.yaml": "configMapGenerator: [{name: a, files: [a.png]}]\n", "web/a.png": "a"}
    assert failures(check(krmkit, web(files))) == [("web/kustomization.yaml", 1)]
    done = check(krmkit, {"clusters/prod/flux-system/gotk-sync.yaml": unit("flux-system", "./clusters/prod")})
    assert failures(done) == [] and "the default pattern *.png" in done.gaps["Kustomization/flux-system/web"]
    os.symlink("../shared.yaml", "repo/web/a.yaml")
    files = {"web/kustomization.yaml": "resources: [a.yaml]\n", "shared.yaml": config_map("a", k="v")}
    files["clusters/prod/oci.yaml"] = source("flux-system").replace("GitRepository", "OCIRepository")
    assert built(krmkit, web(files, sourceRef={"kind": "OCIRepository", "name": "flux-system"})) == (
        0,
        {"a": {"k": "v"}},
    )


@pytest.mark.parametrize(
    ("kustomization", "at"),
    [
        ("resources:\n- gone.yaml\n- below.yaml\npatches: [{path: for-gone.yaml}]\n", ("web/kustomization.yaml", 2)),
        ("resources: [below.yaml]\npatches: [{path: gone.yaml}]\n", ("web/kustomization.yaml", 2)),
        ("resources: [below.yaml]\ncomponents: [../gone]\n", ("web/kustomization.yaml", 2)),
        ("resources: [broken.yaml, below.yaml]\n", ("web/broken.yaml", 2)),
        ("resources: [values.yaml, below.yaml]\n", ("web/values.yaml", 1)),
        ("resources: [below.yaml]\nhelmCharts: [{name: shop}]\n", ("web/kustomization.yaml", 2)),
    ],
)
def test_one_bad_file_hides_no_unit_below_it(krmkit, kustomization, at):
    files = {
        "kustomization.yaml": kustomization,
        "below.yaml": unit("below", "./none"),
        "for-gone.yaml": config_map("a"),
    }
    files |= {"broken.yaml": "a: b\n c: d\n", "values.yaml": "replicas: 1\n"}
    done = check(krmkit, web({f"web/{name}": text for name, text in files.items()}))
    assert (sorted(failures(done)), done.covered["units"]) == (sorted([at, ("web/below.yaml", 8)]), 1)


def test_local_objects_are_built_beside_changes_to_a_remote_bases(krmkit):
    kustomization = {
        "resources": [REMOTE, "a.yaml"],
        "components": ["part"],
        "patches": [{"path": "both.yaml"}, {"patch": config_map("third", k="v")}],
        "patchesStrategicMerge": [config_map("fourth", k="v")],
        "replicas": [{"name": "server", "count": 2}],
        "configMapGenerator": [{"name": "settings", "behavior": "merge", "literals": ["k=ours"]}],
    }
    files = {"web/kustomization.yaml": yaml.safe_dump(kustomization), "web/a.yaml": config_map("a", k="old")}
    files["web/both.yaml"] = config_map("remote", k="v") + config_map("a", k="new")
    files["web/part/kustomization.yaml"] = yaml.safe_dump(
        {"kind": "Component", "patches": [{"patch": config_map("fifth")}]}
    )
    assert built(krmkit, web(files)) == (0, {"a": {"k": "new"}, "settings": {"k": "ours"}})


BAD_PATCH = "patches: [{target: {name: a}, patch: '[{op: remove, path: /none}]'}]\n"


@pytest.mark.parametrize(
    ("top", "base", "failed"),
    [
        (f"resources: ['{REMOTE}', base]\n", "resources: [a.yaml]\nunknown: 1\n", True),
        (f"resources: ['{REMOTE}', base]\n", "resources: [a.yaml]\nreplicas: [{name: none, count: 1}]\n", True),
        (f"resources: ['{REMOTE}', base]\n{BAD_PATCH}", "resources: [a.yaml]\n", True),
        (f"resources: [base]\ncomponents: ['{REMOTE}']\n{BAD_PATCH}", "resources: [a.yaml]\n", False),
        (f"resources: ['{REMOTE}']\nreplacements: [{{source: {{name: x}}, targets: [{{select: {{}}}}]}}]\n", "", False),
    ],
)
def test_only_what_a_remote_entry_could_mend_is_put_down_to_it(krmkit, top, base, failed):
    files = {"web/kustomization.yaml": top, "web/base/kustomization.yaml": base, "web/base/a.yaml": config_map("a")}
    done = check(krmkit, web(files))
    assert (len(failures(done)), "Kustomization/flux-system/web" in done.gaps) == (failed, not failed)


def test_a_flux_instances_patch_gives_the_entry_its_variables(krmkit):
    post_build = {"substitute": {"A": "inline"}, "substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    patch = yaml.safe_dump([{"op": "add", "path": "/spec/postBuild", "value": post_build}])
    spec = {
        "sync": {"url": URL, "path": "prod"},
        "kustomize": {"patches": [{"target": {"kind": "Kustomization"}, "patch": patch}]},
    }
    files = {"instance.yaml": manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec=spec)}
    files["prod/a.yaml"] = config_map("a", k="${A} ${B}")
    assert built(krmkit, files) == (0, {"a": {"k": "inline ${B}"}})
    assert "ConfigMap/flux-system/settings" in check(krmkit, {}).gaps
    assert built(krmkit, {"prod/settings.yaml": config_map("settings", B="b")})[1]["a"] == {"k": "inline b"}


def test_variables_that_most_kustomizations_leave_unfilled_are_not_covered(krmkit):
    children = "".join(unit(f"child-{number}", "./child", namePrefix=f"c{number}-") for number in range(4))
    files = {"web/children.yaml": children, "child/a.yaml": manifest("example.com/v1", "Site", "a", host="${A}")}
    done = check(krmkit, web(files, postBuild={"substitute": {"A": "a"}}))
    assert "stays as written" not in done.said and "no postBuild" in done.gaps["the cluster's variables"]
