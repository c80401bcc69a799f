"""What a build may read and run, what it knows of its files, and what it says when it fails."""

import os

import pytest

from krm_sdk import Document, KrmError, Result
from krmkit.load.builds import Options
from krmkit.load.kustomize.build import build_kustomization
from krmkit.model.gap import GapError
from krmkit.root import Root
from krmkit.steps.inputs.built_objects import BuiltObjects
from tests.cli.samples import config_map, step, write
from tests.sources.samples import chart, ksops, stand_in

POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: shop:1
    env:
    - {name: A, value: a}
"""
PATCH = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec: {containers: [{name: app, env: [{name: B}]}]}\n"
BUILTIN = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: "


def build(fields=None, **options):
    root = Root("repo", exactly=True)
    return build_kustomization(["repo/app"], Options(root=root, loads_within=root, **options), fields)


def test_objects_know_their_files_and_lines():
    write(
        {
            "base/kustomization.yaml": "resources: [all.yaml]\nnamePrefix: p-\n",
            "base/all.yaml": config_map("a") + config_map("aa") + "data:\n  c.json: |\n    {\n    x: 1}\n---\n" + POD,
            "app/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\nconfigMapGenerator:\n"
            "- name: values\n  files: [values.yaml=v.yaml]\n  literals:\n  - a=1\n",
            "app/patch.yaml": PATCH,
            "app/v.yaml": "# Values.\nipam:\n  range: 10.0.0.0/8\n",
        },
        "repo",
    )
    built = build()
    assert {name.removeprefix("repo/"): role for name, role in built.files.items()} == {
        "app/kustomization.yaml": "kustomization",
        "base/kustomization.yaml": "kustomization",
        "base/all.yaml": "resource",
        "app/patch.yaml": "patch",
        "app/v.yaml": "generator input",
    }
    _, second, values, pod = built.objects
    added, moved = pod.each("spec", "containers", 0, "env")
    views = [second, second.embedded("data", "c.json").at("x"), added.at("name"), moved.at("value")]
    views += [values, values.at("data", "a"), values.embedded("data", "values.yaml").at("ipam", "range")]
    places = [one.location for one in BuiltObjects([built]).place(Result("info", "", view.location) for view in views)]
    assert [f"{os.path.basename(at.file)}:{at.line}" for at in places] == [
        *("all.yaml:7", "all.yaml:14", "patch.yaml:4", "all.yaml:25"),
        *("kustomization.yaml:4", "kustomization.yaml:7", "v.yaml:3"),
    ]


def test_render_prints_the_source_line(krmkit):
    write({"src/kustomization.yaml": "resources: [s.yaml]", "src/s.yaml": "# A step.\n" + step("InjectCIDRs")})
    assert krmkit("render", "src").err.endswith("(src/s.yaml:3)\n")


def test_fields_are_added_to_the_folders_own_kustomization_as_flux_adds_them():
    own = (
        "resources: [pod.yaml]\nnamePrefix: own-\nimages: [{name: shop, newName: mirror}]\nlabels: [{pairs: {a: b}}]\n"
    )
    write({"app/kustomization.yaml": own, "app/pod.yaml": POD, "part/c.yaml": config_map("c")}, "repo")
    write({"repo/part/kustomization.yaml": "kind: Component\nresources: [c.yaml]\n"})
    images = Document.parse("images: [{name: shop, newTag: '1.10'}]").at("images")
    fields = {"namePrefix": "flux-", "images": images, "components": [os.path.abspath("repo/part")]}
    added, pod = build(fields, rewrites_as_flux=True).objects
    assert (added.name, added.labels) == ("flux-c", {"a": "b"})
    assert (pod.name, pod.get("spec", "containers", 0, "image")) == ("flux-app", "mirror:1.10")


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ("resources: [../../outside.yaml]", KrmError, "lies outside"),
        ("RESOURCES: [link.yaml]", KrmError, "lies outside"),
        ("secretGenerator: [{name: s, files: [a=../../outside.yaml]}]", KrmError, "lies outside"),
        ("openapi: {path: link.yaml}", KrmError, "lies outside"),
        (f"transformers: [{(BUILTIN + 'link.yaml')!r}]".replace("'", '"'), KrmError, "lies outside"),
        (f"resources: [{'../' * 40}etc]", KrmError, "not the path of a file"),
        ("resources: [gone.yaml]", KrmError, "repo/app/gone.yaml does not exist"),
        ("resources: [pipe.yaml]", KrmError, "not a regular file"),
        ("resources: [.]", KrmError, "includes itself"),
        ("resources: [../twice/0]", KrmError, "bases multiply"),
        ("resources: ['git@git.example:org/repo']", GapError, "remote"),
        ("components: [github.com/example/repo]", GapError, "remote"),
        ("patches: [{path: 'HTTPS://files.example/p.yaml'}]", GapError, "remote"),
        ("helmCharts: [{name: shop}]", GapError, "--enable-helm"),
        ("validators: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: m}}']", GapError, "is a plugin"),
    ],
)
def test_a_bounded_build_is_refused_before_kustomize_runs(monkeypatch, tmp_path, fields, error, message):
    stand_in(monkeypatch, "kustomize", "touch ran")
    write({"outside.yaml": config_map("a"), "repo/app/kustomization.yaml": fields})
    write({f"repo/twice/{n}/kustomization.yaml": f"resources: [../{n + 1}, ../{n + 1}]" for n in range(30)})
    write({"repo/twice/30/kustomization.yaml": "resources: []"})
    (tmp_path / "repo/app/link.yaml").symlink_to(tmp_path / "outside.yaml")
    os.mkfifo("repo/app/pipe.yaml")
    with pytest.raises(error, match=message) as raised:
        build()
    assert (isinstance(raised.value, GapError), os.path.exists("ran")) == (error is GapError, False)


def test_without_a_key_or_helm_the_rest_is_built():
    fields = "resources: [a.yaml]\ngenerators: [g.yaml]\nhelmCharts: [{name: shop}]\n"
    write({"kustomization.yaml": fields, "a.yaml": config_map("a"), "g.yaml": ksops("db.yaml")}, "repo/app")
    chart("repo/app/charts/shop")
    built = build(leaves_out_charts=True)
    assert [item.name for item in built.objects] == ["a"]
    assert [(gap.at.file, gap.at.line) for gap in built.left_out] == [
        ("repo/app/g.yaml", 1),
        ("repo/app/kustomization.yaml", 3),
    ]
    with pytest.raises(GapError, match="does not build without this"):
        build({"patches": [{"patch": PATCH}]}, leaves_out_charts=True)


def test_the_operators_root_holds_for_bases(krmkit, monkeypatch):
    write({"mine/kustomization.yaml": "resources: [../theirs]", "theirs/kustomization.yaml": "resources: []"})
    assert krmkit("render", "mine").status == 0
    monkeypatch.setenv("KRMKIT_ROOT", "mine")
    assert "lies outside" in krmkit("render", "mine").err


SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2}\n"


@pytest.mark.parametrize(
    ("fields", "text", "cause"),
    [
        ("resources: [a.yaml, b.yaml]", SECRET, "registered id: Secret.v1.[noGrp]/db.[noNs]; remove one of the two"),
        ("resources: [a.yaml]", SECRET.replace("hunter2", "*hunter2"), "src/a.yaml:4: an alias has no anchor"),
        ("resources: [a.yaml]", SECRET.replace("name: db", ""), "missing metadata.name"),
        ("resources: [a.yaml]", SECRET.replace("kind: Secret", ""), "missing kind"),
        ("patches: [{path: a.yaml}]", SECRET, "no matches for Id Secret.v1.[noGrp]/db.[noNs]"),
        ("patches: [{patch: 'password: hunter2'}]", "", "unable to parse SM or JSON patch"),
        ("secretGenerator: [{name: db, behavior: merge, literals: [a=hunter2]}]", "", "Secret/db does not exist"),
        ("secretGenerator: [{name: db, literals: ['a:hunter2']}]", "", "expected key=value"),
        ("secretGenerator: [{name: db, literals: [a=hunter2, a=hunter2]}]", "", "illegally repeats the key `a`"),
        (
            "resources: [a.yaml]\nreplacements: [{source: {fieldPath: data.x}, targets: [{select: {}}]}]",
            SECRET,
            "`data.x` is missing",
        ),
        ("patches: [{path: a.yaml}]", "password: hunter2", 'patch from [path: "a.yaml"]'),
        ("resource: [a.yaml]", "", 'unknown field "resource"'),
        (
            "resources: [a.yaml]\npatches: [{target: {}, patch: '- {op: replace, path: /a/b, value: hunter2}'}]",
            SECRET,
            "missing path: /a/b",
        ),
    ],
)
def test_an_error_keeps_its_cause_and_quotes_no_value(krmkit, fields, text, cause):
    write({"kustomization.yaml": fields, "a.yaml": text, "b.yaml": text}, "src")
    write({"top/kustomization.yaml": "resources: [../src]"})
    errors = krmkit("render", "top").err
    assert cause in errors
    assert "hunter2" not in errors
    assert "krmkit-" not in errors


def test_kustomizes_warnings_are_passed_on(krmkit):
    write({"src/kustomization.yaml": "commonLabels: {a: b}\n"})
    assert "'commonLabels' is deprecated. Please use 'labels' instead." in krmkit("render", "src").err


def test_local_config_is_blamed_only_for_what_it_explains(krmkit):
    local = config_map("note", "  annotations: {config.kubernetes.io/local-config: 'true'}\n")
    write({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": local, "krmkit.yaml": step("InjectCIDRs")}, "src")
    done = krmkit("render", "src")
    assert (done.status, "local-config" in done.err) == (1, False)
