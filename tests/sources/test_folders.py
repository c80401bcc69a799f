"""A folder with no kustomization is read as Flux reads it."""

import pytest

from tests.cli.samples import config_map, tree, write
from tests.sources.samples import objects

FLUX = (
    "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n"
    "spec:\n  sourceRef: {kind: GitRepository, name: flux-system}\n  path: ./apps\n"
)
ARGO = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: apps}\nspec: {sources: [{path: apps}]}\n"


def names(done):
    assert done.status == 0, done.err
    return [item["metadata"]["name"] for item in objects(done.out)]


def test_a_subfolder_with_a_kustomization_is_built_and_may_read_beside_itself(krmkit):
    write(
        {
            "cluster/a.json": '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}',
            "cluster/system/kustomization.yaml": "namePrefix: p-\nresources: [b.yaml, ../../shared.yaml]\n",
            "cluster/system/b.yaml": config_map("b"),
            "cluster/system/unlisted.yaml": config_map("unlisted"),
            "cluster/z.yaml": config_map("z"),
            "shared.yaml": config_map("shared"),
        }
    )
    assert names(krmkit("render", "cluster")) == ["a", "p-b", "p-shared", "z"]
    assert "only the files in or below a kustomization's folder" in krmkit("render", "cluster/system").err
    assert "cannot be rendered in place" in krmkit("render", "cluster", "-o", "cluster").err


def test_ignore_rules_apply_from_the_root_down(krmkit):
    files = [".sops.yaml", "a.yaml", "docs/x.yaml", "docs/kept.yaml", "old/y.yaml", "sub/a.yaml", "sub/b.yml"]
    write({file: config_map(file.strip(".").replace("/", "-")) for file in files}, "c")
    write(
        {".git/HEAD": "", ".sourceignore": "# why\ndocs/\n!kept.yaml\n/c/old\n", "c/sub/.sourceignore": "/a.yaml\r\n"}
    )
    assert names(krmkit("render", "c")) == ["a.yaml", "docs-kept.yaml", "sub-b.yml"]


def test_a_folder_that_is_hidden_from_flux_as_a_whole_is_still_rendered(krmkit):
    write({".git/HEAD": "", ".sourceignore": "/*\n!/rendered\n", "src/.sourceignore": "values.yaml\n"})
    write({"src/a.yaml": config_map("a"), "src/values.yaml": "replicas: 1\n"})
    assert names(krmkit("render", "src")) == ["a"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (".old/b.yaml", config_map("b"), "render reads nothing hidden"),
        ("cloudbuild.yaml", config_map("b"), "Flux leaves out this name"),
        ("part/kustomization.yaml", "kind: Component\nnamePrefix: p-\n", "a Component cannot be built alone"),
        ("chart/Chart.yaml", "name: shop\n", "this folder is a Helm chart"),
    ],
)
def test_what_is_not_read_is_named_until_it_is_ignored(krmkit, name, text, message):
    write({"src/a.yaml": config_map("a"), f"src/{name}": text, "src/.yamllint.yaml": "rules: {}\n"})
    assert message in krmkit("render", "src").err
    write({"src/.sourceignore": name.partition("/")[0]})
    done = krmkit("render", "src")
    assert (names(done), "src/" in done.err) == (["a"], False)


@pytest.mark.parametrize(("pointer", "line"), [(FLUX, 6), (ARGO, 4)])
def test_a_pointer_at_unrendered_sources_is_a_warning(krmkit, pointer, line):
    write({"apps/a.yaml": config_map("a"), "cluster/apps.yaml": pointer})
    warnings = krmkit("render", "cluster").err
    assert "apps as it is written, and not as the steps leave it" in warnings
    assert f"(cluster/apps.yaml:{line})" in warnings
    assert krmkit("render", "apps", "-o", "out/apps").status == 0
    write({"cluster/apps.yaml": pointer.replace("path: ./", "path: ").replace("path: ", "path: out/")})
    assert "as it is written" not in krmkit("render", "cluster").err


@pytest.mark.parametrize(
    ("path", "rules", "kept"),
    [
        (".", "/*\n!/src\n/src/old/*\n", ["a", "draft"]),
        (".", "*/*\n!src/a.yaml\n", ["a"]),
        (".", "/*\n!/out\n", ["a", "draft", "old", "c"]),
        ("src", "*.draft.yaml\n/src/\n", ["a", "old"]),
        ("src", "/src/*\n!/src/a.yaml\n", ["a"]),
        ("src", "/src/old/\n/src/\n", ["a", "draft"]),
        ("src", "/src/*.yaml\n/src/old/\n", ["a", "draft", "old"]),
        ("src", "/src/old/\n/src/a.yaml\n*.draft.yaml\n", []),
        ("tests", "/tests/deep/c.yaml\n", []),
    ],
)
def test_a_rule_holds_for_all_below_a_folder_unless_it_hides_the_whole_path(krmkit, path, rules, kept):
    files = {
        "src/a.yaml": "a",
        "src/b.draft.yaml": "draft",
        "src/old/app/b.yaml": "old",
        "tests/deep/c.yaml": "c",
    }
    write({".git/HEAD": "", ".sourceignore": rules} | {name: config_map(text) for name, text in files.items()})
    for _ in range(2):
        assert krmkit("render", path, "-o", "out").status == 0
        written = "".join(text for name, text in tree("out").items() if name.endswith(".yaml"))
        assert [name for name in files.values() if f"name: {name}\n" in written] == kept


def test_a_resource_that_has_been_emptied_prunes_nothing(krmkit):
    write({"k/kustomization.yaml": "resources: [a.yaml, b.yaml, none.yaml]\n", "k/none.yaml": "# later\n"})
    write({"k/a.yaml": config_map("a") + config_map("gone"), "k/b.yaml": config_map("b")})
    assert krmkit("render", "k", "-o", "out").status == 0
    # As 0.1 wrote it, with no notes.
    write({"out/.krmkit-files": "# Format 1.\nconfigmap_a.yaml\nconfigmap_b.yaml\nconfigmap_gone.yaml\n"})
    write({"k/a.yaml": config_map("a")})
    assert krmkit("render", "k", "-o", "out").status == 0
    write({"k/b.yaml": ""})
    before, done = tree("out"), krmkit("render", "k", "-o", "out")
    assert (done.status, tree("out")) == (1, before)
    assert "k/b.yaml" in done.err and "--allow-empty" in done.err
    assert krmkit("render", "k", "-o", "out", "--allow-empty").status == 0


def test_a_hashed_name_that_a_release_has_not_followed_is_warned_of(krmkit):
    release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: r}\n"
    generator = "configMapGenerator: [{name: vals, literals: [a=b]}]\n"
    write({"d/r.yaml": release + "spec: {valuesFrom: [{kind: ConfigMap, name: vals}]}\n"})
    write({"d/values/kustomization.yaml": generator})
    assert "spec.valuesFrom[0].name: the build has renamed this ConfigMap to vals-" in krmkit("render", "d").err
    write({"d/values/kustomization.yaml": generator + "generatorOptions: {disableNameSuffixHash: true}\n"})
    assert "renamed" not in krmkit("render", "d").err


def test_a_flux_kustomization_with_no_path_applies_the_root(krmkit):
    write({".git/HEAD": "", "src/sync.yaml": FLUX.replace("  path: ./apps\n", "")})
    assert "this applies ./ as it is written" in krmkit("render", "src").err
    write({"src/sync.yaml": FLUX.replace("  path: ./apps\n", "").replace("flux-system", "tenant")})
    assert "this applies" not in krmkit("render", "src").err
