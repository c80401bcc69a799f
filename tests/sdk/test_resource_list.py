"""Objects, selectors, upsert, results and typed config."""

import itertools
import sys
from typing import Literal

import pytest
import yaml

from krm_sdk import (
    Config,
    KrmError,
    KubeObject,
    Location,
    ResourceList,
    Results,
    Selector,
    chain,
    config_kind,
    config_schema,
    load_config,
    run,
)
from tests.sdk.result_schema import check_result

INTERNAL = "internal.config.kubernetes.io/"
LIST = f"""\
apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-web # note
    namespace: 01234
    labels: {{tier: 1}}
    annotations:
      {INTERNAL}path: web.yaml
      {INTERNAL}index: '2'
      {INTERNAL}id: '7'
      {INTERNAL}previousNames: web
  spec:
    replicas: 1
- apiVersion: v1
  kind: Namespace
  metadata:
    name: a
    annotations:
- apiVersion: kpt.dev/v1
  kind: Kptfile
  metadata:
    name: package
    annotations:
      config.kubernetes.io/local-config: "true"
"""


@pytest.fixture
def resources():
    return ResourceList.parse(LIST)


def test_metadata_is_read_as_written(resources):
    web, namespace, kptfile = resources.items
    assert web.identity == ("apps", "Deployment", "01234", "prod-web")
    assert (web.labels, web.path, web.index, web.id) == ({"tier": "1"}, "web.yaml", 2, "7")
    assert [item.is_cluster_scoped for item in resources.items] == [False, True, False]
    assert [item.is_local_config for item in resources.items] == [False, False, True]
    assert namespace.annotations == {}
    assert resources.root_kptfile() is kptfile


def test_no_items_is_an_empty_list_and_stays_one():
    output = ResourceList.parse('{"kind": "ResourceList"}').to_yaml()
    assert output == "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\n"


def test_selection(resources):
    web, namespace, kptfile = resources.items
    assert resources.select(Selector(name="web", labels={"tier": "1"})) == [web]
    assert resources.select(group="") == [namespace]
    assert resources.split(kind=["Kptfile", "Deployment"]) == ([web, kptfile], [namespace])
    assert resources.one(lambda item: item.is_local_config) is kptfile
    with pytest.raises(KrmError, match="no object matches kind=Pod"):
        resources.select(kind="Pod", required=True)
    with pytest.raises(KrmError, match="found Namespace/a, Kptfile/package"):
        resources.one(version_is_v1, namespace="")


def version_is_v1(item):
    return item.version == "v1"


def test_upsert_keeps_the_place_and_file_of_the_item_that_it_replaces(resources):
    metadata = {"name": "prod-web", "namespace": "01234"}
    new = KubeObject({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 3}})
    other = KubeObject({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}})
    resources.upsert(new, other, other)
    web = resources.items[0]
    assert (web.get("spec"), web.labels, web.path) == ({"replicas": 3}, {}, "web.yaml")
    assert [item.name for item in resources.items] == ["prod-web", "a", "package", "b"]


def test_upsert_takes_the_new_text_as_it_is_written():
    resources = ResourceList([KubeObject.parse('kind: A\nspec: "yes" # old\n')])
    resources.upsert(KubeObject.parse("kind: A\nspec: yes # new\n"))
    assert [item.to_yaml() for item in resources.items] == ["kind: A\nspec: yes # new\n"]


def test_duplicates_and_sort(resources):
    resources.items.append(resources.items[1].copy())
    assert resources.duplicates() == [[resources.items[1], resources.items[3]]]
    resources.sort()
    assert [item.kind for item in resources.items] == ["Deployment", "Kptfile", "Namespace", "Namespace"]


def test_an_emitted_function_config_does_not_claim_the_configs_file(resources):
    resources.function_config = resources.items.pop(0)
    resources.items[:] = [resources.function_config]
    output = yaml.safe_load(resources.to_yaml())
    assert "annotations" not in output["items"][0]["metadata"]
    assert output["functionConfig"]["metadata"]["annotations"][INTERNAL + "path"] == "web.yaml"


def test_a_failed_run_returns_the_input_with_structured_results(resources):
    def spoil(resources):
        resources.items.pop()
        resources.items[0]["spec", "replicas"] = 9
        resources.error("too many", resources.items[0].at("spec", "replicas"), current=9, proposed=3)

    output = run(chain(spoil, lambda resources: resources.info("never reached")), resources).to_yaml()
    assert output.startswith(LIST)
    assert yaml.safe_load(output)["results"] == [
        {
            "message": "too many",
            "severity": "error",
            "resourceRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "prod-web", "namespace": "01234"},
            "field": {"path": "spec.replicas", "currentValue": 9, "proposedValue": 3},
            "file": {"path": "web.yaml", "index": 2},
        }
    ]


def test_a_name_cannot_forge_a_line_of_the_log():
    error = KrmError("bad", KubeObject({"kind": "A", "metadata": {"name": "x\n[info] fine\x1b"}}))
    assert str(error) == "[error] A/x\\n[info] fine\\x1b: bad"


class Rule(Config, frozen=True):
    match_name: str


class Settings(Config, frozen=True):
    team_name: str
    zones: list[str] = []
    replicas: int = 1
    mode: Literal["set", "check"] = "set"
    rules: list[Rule] = []


def test_every_problem_of_a_config_is_reported():
    config = "kind: S\nextra: 1\nspec:\n  teamName: 5\n  zones:\n  mode: sett\n  rules: [{matchname: a}]\n  other: 1\n"
    with pytest.raises(KrmError) as raised:
        load_config(KubeObject.parse(config), Settings)
    assert sorted(str(raised.value).splitlines()) == [
        "[error] S extra: unknown field; settings go under spec",
        "[error] S spec.mode: expected one of check, set",
        "[error] S spec.other: unknown field; the fields here are teamName, zones, replicas, mode, rules",
        "[error] S spec.rules[0].matchName: this field is required",
        "[error] S spec.rules[0].matchname: unknown field; did you mean matchName?",
        "[error] S spec.teamName: expected a string, found an integer; put it in quotes",
    ]


@pytest.mark.parametrize("zones", ["a, b", '"a\\nb\\n"', "'[a, b]'"])
def test_a_config_map_of_strings_fills_typed_settings(zones):
    data = f"  teamName: 1.10\n  zones: {zones}\n  replicas: '3'\n  rules: '- matchName: x'\n"
    settings = load_config(KubeObject.parse(f"apiVersion: v1\nkind: ConfigMap\ndata:\n{data}"), Settings)
    assert settings == Settings("1.10", ["a", "b"], 3, rules=[Rule("x")])


def test_a_schema_has_no_references():
    schema = config_schema(Settings)
    assert (schema["required"], schema["additionalProperties"]) == (["teamName"], False)
    assert schema["properties"]["rules"]["items"]["properties"] == {"matchName": {"type": "string"}}


def test_exiting_from_a_function_loses_no_item(resources):
    assert run(lambda _: sys.exit(0), resources).to_yaml() == LIST
    assert [str(result) for result in run(lambda _: sys.exit("no"), resources).results] == ["[error] no"]


def test_returning_another_list_is_not_ignored(resources):
    with pytest.raises(TypeError, match="edits the ResourceList"):
        run(lambda _: ResourceList(), resources)


def test_results_collect_without_a_list():
    results = Results()
    results.warning("odd")
    results.raise_if_failed()
    with results.collecting():
        raise KrmError("wrong")
    with pytest.raises(KrmError) as raised:
        results.raise_if_failed()
    assert str(raised.value) == "[warning] odd\n[error] wrong"


def test_gos_rule_of_scope_and_a_selector_for_what_reaches_a_cluster(resources):
    texts = ["{apiVersion: v1, kind: Pod}", "{kind: ClusterIssuer}", "{kind: Issuer, metadata: {namespace: a}}"]
    items = [*map(KubeObject.parse, texts), *resources.items]
    assert [item.is_namespaced for item in items] == [True, False, True, True, False, False]
    assert [item.kind for item in resources.select(local_config=False)] == ["Deployment", "Namespace"]


def test_settings_may_stand_at_the_top_of_a_config_of_their_own_kind():
    @config_kind("Set", group="a.io", top_level=True, data_field="labels")
    class Labels(Config, frozen=True):
        labels: dict[str, str]

    def load(text):
        return load_config(KubeObject.parse(text), Labels).labels

    assert load("{apiVersion: a.io/v1, kind: Set, metadata: {name: c}, labels: {a: b}}") == {"a": "b"}
    assert load("{apiVersion: v1, kind: ConfigMap, data: {a: 1.10}}") == {"a": "1.10"}
    with pytest.raises(KrmError, match=r"expected a config of the kind Set of the group a\.io, or a ConfigMap"):
        load("{apiVersion: b.io/v1, kind: Set, labels: {}}")
    with pytest.raises(KrmError, match="Set label: unknown field; did you mean labels"):
        load("{apiVersion: a.io/v1, kind: Set, label: {}}")


def test_every_shape_of_result_fits_the_specification():
    fields = {"api_version": "v1", "kind": "A", "name": "a", "namespace": "n", "field": "f", "file": "p", "index": 1}
    for chosen in itertools.product([False, True], repeat=len(fields) + 1):
        resources = ResourceList()
        where = Location(**dict(itertools.compress(fields.items(), chosen)))
        resources.info("m", where, current=7 if chosen[-1] else None, tags={"rule": "r"})
        (result,) = yaml.safe_load(resources.to_yaml())["results"]
        check_result(result)
        assert result["tags"]["rule"] == "r"
        assert ("7" in str(result)) == chosen[-1]
        assert not where.field or result["message"] == "f: m" or result["field"]["path"] == "f"


def test_a_syntax_error_is_not_blamed_on_the_field_that_was_asked_for():
    item = r'{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "\ud83d"}}'
    (config_map,) = ResourceList.parse('{"kind": "ResourceList", "items": [' + item + "]}").items
    with pytest.raises(KrmError, match="not valid YAML") as caught:
        config_map.get("data", "other")
    location = caught.value.results[0].location
    assert location.name == "a"
    assert not location.field
