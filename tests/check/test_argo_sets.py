"""The Applications that an ApplicationSet makes, and the sets that Argo CD refuses."""

import base64

import pytest

from krm_sdk import KubeObject
from krmkit.load.argo.application_sets import expand_set
from krmkit.load.checkout import Checkout, normal_url
from krmkit.load.planned_units import Budget
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource
from tests.check.harness import URL, application, check, config_map, definition, manifest
from tests.cli.samples import write

HERE = "https://kubernetes.default.svc"
FILES = {
    "apps/one/config.json": '{"cluster": {"name": "prod", "size": 3}}',
    "apps/Two_B/config.json": '[{"cluster": {"name": "a"}}, {"cluster": {"name": "b"}}]',
    "apps/one/deep/config.json": "",
    "apps/.hidden/x": "",
    "other/none.yaml": "[]",
    "other/broken.yaml": "just words",
}


def a_set(*generators, name="app", path="x", destination=None, **spec):
    source = {"repoURL": URL, "path": path}
    inner = {"project": "default", "destination": destination or {"server": HERE}, "source": source}
    spec = {"generators": list(generators), "template": {"metadata": {"name": name}, "spec": inner}} | spec
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", "set", "argocd", spec=spec)


def items(*elements, **more):
    return {"list": {"elements": list(elements), **more}}


def git(field, *patterns, **more):
    rules = [{"path": one.lstrip("!"), "exclude": one[0] == "!"} for one in patterns]
    return {"git": {"repoURL": URL, field: rules, **more}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def merge(keys, *generators):
    return {"merge": {"mergeKeys": keys, "generators": list(generators)}}


def clusters(values=None, **labels):
    return {"clusters": {"selector": {"matchLabels": labels}, "values": values or {}}}


def cluster_secret(name, server=None, **labels):
    data = {"name": name, "server": server or f"https://{name}.example.com"}
    metadata = {"name": name, "labels": {"argocd.argoproj.io/secret-type": "cluster", **labels}}
    data = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return KubeObject({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})


@pytest.fixture
def expand(tmp_path):
    def run(text, secrets=(), files=FILES):
        write(files, str(tmp_path))
        declaration = Resource(KubeObject.parse(text, source="set.yaml"), "set.yaml")
        return expand_set(declaration, Checkout(str(tmp_path), set()), {normal_url(URL)}, lambda: secrets, Budget())

    return run


def paths(expansion):
    assert all(isinstance(problem, GapError) for problem in expansion.problems), expansion.problems
    return [one.item.get("spec", "source", "path") for one in expansion.applications]


def made(expand, generator, path, *arguments):
    """Return each Application's path. The dialect is that of the path, and the names are left unknown."""
    is_go = "{{ ." in path or "{{ index" in path
    text = a_set(matrix(generator, {"plugin": {}}), name="{{ .n }}" if is_go else "{{n}}", path=path, goTemplate=is_go)
    return paths(expand(text, *arguments))


@pytest.mark.parametrize(
    ("generator", "path", "wanted"),
    [
        (items({"a": "1", "values": {"b": "2"}}), "{{a}}{{values.b}}", ["12"]),
        (items({"a": {"b": "deep"}}, elementsYaml="- a: {b: more}"), "{{ .a.b }}", ["deep", "more"]),
        (items({"a": "1"}, {"a": "2"}) | {"selector": {"matchLabels": {"a": "2"}}}, "{{a}}", ["2"]),
        (git("directories", "apps/*"), "{{path[0]}} {{path.basenameNormalized}}", ["apps two-b", "apps one"]),
        (git("directories", "!apps/T*", "apps/*", "apps/*/*"), "{{path}}", ["apps/one", "apps/one/deep"]),
        (git("directories", "apps/o*", pathParamPrefix="p"), "{{p.path}} {{p.path.basename}}", ["apps/one one"]),
        (git("directories", "apps/o*", pathParamPrefix="p"), "{{ index .p.path.segments 1 }}", ["one"]),
        (git("directories", "apps/o*", values={"v": "{{path.basename}}!"}), "{{values.v}}", ["one!"]),
        (git("directories", "apps/o*", files=[{"path": "*.json"}]), "{{path}}", ["apps/one"]),
        (git("files", "apps/*/config.json"), "{{path.basename}}", ["Two_B", "Two_B", "one", "deep"]),
        (git("files", "apps/**/config.json", "!*/deep/*"), "{{ .cluster.name }}", ["a", "b", "prod"]),
        (git("files", "apps/one/config.json"), "{{cluster.size}} {{path.filenameNormalized}}", ["3 config.json"]),
        (git("files", "other/none.yaml"), "{{path}}", []),
        (matrix(items({"a": "1"}, {"a": "2"}), items({"b": "x"}, {"b": "z"})), "{{a}}{{b}}", ["1x", "1z", "2x", "2z"]),
        (matrix(git("directories", "apps/o*"), items({"b": "in-{{path.basename}}"})), "{{b}}", ["in-one"]),
        (matrix(items({"a": {"x": False}}), items({"a": {"x": True, "y": "2"}})), "{{ .a.x }}{{ .a.y }}", ["false2"]),
        (
            matrix(items({"all": [{"b": "1"}, {"b": "2"}]}), items(elementsYaml="{{ .all | toJson }}")),
            "{{ .b }}",
            ["1", "2"],
        ),
        (
            matrix(
                items({"d": "one"}),
                git("directories", "apps/{{ .d }}", values={"a": "{{ .d }}", "b": "{{ .path.path }}"}),
            ),
            "{{ .values.a }} {{ .values.b }}",
            ["one apps/one"],
        ),
        (
            merge(["k"], items({"k": "a", "v": "1"}, {"k": "b", "v": "1"}), items({"k": "b", "v": "2"}, {"k": "c"})),
            "{{k}}{{v}}",
            ["a1", "b2"],
        ),
        (merge(["k"], items({"k": "a", "v": "1", "w": "1"}), clusters({"v": "2"}, env="x")), "{{w}}", ["1"]),
    ],
)
def test_a_generator_gives_what_argo_cd_gives(expand, generator, path, wanted):
    assert made(expand, generator, path) == wanted


def test_the_new_globbing_is_read_from_the_repository(expand):
    files = FILES | {"argocd.yaml": 'data:\n  applicationsetcontroller.enable.new.git.file.globbing: "true"\n'}
    assert made(expand, git("files", "apps/o*/config.json"), "{{path}}", (), files) == ["apps/one"]


def test_clusters_come_from_their_secrets(expand):
    secrets = [cluster_secret("edge", env="prod"), cluster_secret("lab", env="test")]
    assert made(expand, clusters(), "{{name}}", secrets) == ["edge", "lab", "in-cluster"]
    assert made(expand, clusters(), "{{name}}", [cluster_secret("hub", HERE)]) == ["hub"]
    selected = clusters({"v": "{{ .name }}!"}, env="prod")
    assert made(expand, selected, "{{ .values.v }}{{ .metadata.labels.env }}", secrets) == ["edge!prod"]
    merged = merge(["server"], clusters({"v": "1"}), clusters({"v": "2"}, env="test"), clusters({"v": "3"}, env="x"))
    assert made(expand, merged, "{{name}}{{values.v}}", secrets) == ["edge1", "lab2", "in-cluster1"]


def test_a_cluster_from_outside_leaves_only_its_own_fields_unknown(expand):
    text = a_set(
        clusters(env="prod"), name="a-{{name}}", path="{{metadata.labels.env}}", destination={"name": "{{name}}"}
    )
    (one,), (gap,) = expand(text)
    assert one.item.get("spec", "source", "path") == "prod"
    assert one.unknown == {("metadata", "name"), ("spec", "destination", "name")}
    assert isinstance(gap, GapError)
    merged = merge(["server"], clusters({"v": "1", "w": "1"}), clusters({"v": "2"}, env="prod"))
    assert paths(expand(a_set(merged, path="{{values.v}}/{{values.w}}"))) == ["{{values.v}}/1"]


def test_a_generators_own_template_and_the_patch_come_over_the_sets(expand):
    own = {"metadata": {}, "spec": {"project": "", "destination": {}, "source": {"path": "own/{{ .a }}"}}}
    patch = "spec:\n  project: other\n{{ if .auto }}  source: {targetRevision: {{ .a }}}{{ end }}"
    generator = items({"a": "x", "auto": True}, {"a": "z", "auto": False}, template=own)
    first, second = expand(a_set(generator, name="{{ .a }}", goTemplate=True, templatePatch=patch)).applications
    assert first.item.get("spec", "source") == {"repoURL": URL, "path": "own/x", "targetRevision": "x"}
    assert second.item.get("spec", "source") == {"repoURL": URL, "path": "own/z"}
    assert (first.item.get("spec", "project"), first.item.namespace) == ("default", "argocd")


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (a_set(matrix(items({"a": "1"}))), "generators[0].matrix"),
        (a_set(matrix(items(), items(), items())), "generators[0].matrix"),
        (a_set(matrix(items({"a": "1"}), items({"a": "2"}))), "generators[0].matrix"),
        (a_set(matrix(items() | git("files", "x"), items())), "generators[0].matrix.generators[0]"),
        (a_set(merge([], items(), items())), "generators[0].merge"),
        (a_set(merge(["a"], items({"a": "1"}, {"a": "1"}), items())), "generators[0].merge.generators[0]"),
        (a_set(items({"a": 1})), "generators[0].list.elements[0].a"),
        (a_set(items({"a": "WORD"})).replace("WORD", "yes"), "generators[0].list.elements[0].a"),
        (a_set(items({"values": {"a": True}})), "generators[0].list.elements[0].values.a"),
        (a_set(items(elementsYaml="a: b")), "generators[0].list.elementsYaml"),
        (a_set(git("files")), "generators[0].git"),
        (a_set(items({"a": "1"}), templatePatch="- {{a}}"), "templatePatch"),
        (a_set(items({"a": "1"}, {"a": "2"})), "template.metadata.name"),
        (a_set(items({"a": "A_b"}), name="{{a}}"), "template.metadata.name"),
        (a_set(items({"a": ""}), name="{{a}}"), "template.metadata.name"),
        (a_set(items({"a": "1"}), path="{{.a}}"), "template.spec.source.path"),
        (a_set(items({"a": "1"}), path="{{b}}"), "template.spec.source.path"),
        (a_set(items({"a": "1"}), path="{{a}}", goTemplate=True), "template.spec.source.path"),
        (a_set(items({"a": "1"}), path="{{.b}}", goTemplate=True), "template.spec.source.path"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_what_argo_cd_refuses_is_an_error_at_its_field(expand, text, field):
    (error,) = expand(text).problems
    assert not isinstance(error, GapError)
    assert error.results[0].location.field == f"spec.{field}"


def test_a_file_that_holds_no_map_is_an_error_in_that_file(expand):
    (error,) = expand(a_set(git("files", "other/broken.yaml"))).problems
    assert error.results[0].location.file == "other/broken.yaml"


def test_a_file_whose_aliases_multiply_is_refused(expand):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
    (error,) = expand(a_set(git("files", "bomb.yaml")), files={"bomb.yaml": bomb}).problems
    assert (error.results[0].location.file, "limit" in error.results[0].message) == ("bomb.yaml", True)


CLEAR = manifest("v1", "Secret", "db", "web", stringData={"password": "k3Jq8vLx2Zr"})


def test_a_secret_that_a_later_unit_applies_registers_its_cluster(krmkit):
    secret = cluster_secret("edge", env="prod").to_yaml()
    declared = a_set(clusters(env="prod"), name="{{name}}", path="sites/{{name}}", destination={"name": "{{name}}"})
    files = {"root.yaml": application("root", path="apps"), "apps/a.yaml": declared + application("b", path="more")}
    report = check(krmkit, files | {"more/edge.yaml": secret, "sites/edge/db.yaml": CLEAR})
    assert [(one["file"], one["cluster"]) for one in report.errors if "sites" in one["file"]] == [
        ("sites/edge/db.yaml", "edge")
    ]


@pytest.mark.parametrize("generator", [clusters(env="prod"), {"pullRequest": {}}], ids=["clusters", "pull-requests"])
def test_a_fixed_folder_is_checked_for_destinations_that_are_not_known(krmkit, generator):
    declared = a_set(generator, name="a-{{name}}", path="web", destination={"server": "{{server}}"})
    declared = declared.replace("path: web", "path: web\n        kustomize: {nameSuffix: '-{{name}}'}")
    files = {"set.yaml": declared, "web/db.yaml": CLEAR, "web/kustomization.yaml": "resources: [db.yaml]"}
    report = check(krmkit, files | {"kubeadm.yaml": definition("default")})
    assert [(one["file"], one["cluster"]) for one in report.errors] == [("web/db.yaml", "the destinations of set")]
    assert {"ApplicationSet/argocd/set", "Application/argocd/set-1"} <= report.gaps.keys()


def test_a_folder_named_for_the_local_cluster_may_be_missing(krmkit):
    files = {
        "set.yaml": a_set(clusters(), path="sites/{{name}}") + application("b", path="b"),
        "b/c.yaml": config_map("c"),
    }
    report = check(krmkit, files)
    assert (report.errors, "Application/argocd/app" in report.gaps) == ([], True)


def test_a_patch_that_cannot_be_rendered_hides_only_the_sources_that_it_may_set(krmkit):
    def errors(field):
        patch = f"{{{{ if .metadata.labels.x }}}}spec: {{{field}: {{}} }}{{{{ end }}}}"
        declared = a_set(clusters(env="prod"), path="web", goTemplate=True, templatePatch=patch)
        files = {"set.yaml": declared + application("b", path="b"), "web/db.yaml": CLEAR, "b/c.yaml": config_map("c")}
        return [one["file"] for one in check(krmkit, files).errors]

    assert (errors("syncPolicy"), errors("source")) == (["web/db.yaml"], [])


def test_a_set_that_applies_its_own_folder_is_expanded_once(krmkit):
    declared = a_set(git("directories", "apps/*"), name="{{path.basename}}", path="{{path}}")
    report = check(krmkit, {"apps/argocd/set.yaml": declared, "apps/web/c.yaml": config_map("c")})
    assert (report.results, report.covered["units"]) == ([], 2)


def test_two_generators_in_one_entry_both_run(expand):
    both = items({"path": "listed"}) | git("directories", "other")
    assert paths(expand(a_set(both, name="{{path}}", path="{{path}}"))) == ["listed", "other"]


def test_a_lone_set_that_fails_gives_only_its_own_error(krmkit):
    report = check(krmkit, {"set.yaml": a_set(items({"a": 1}))})
    assert [error["rule"] for error in report.errors] == ["build/failed"]
