"""What the Flux Operator's ResourceSets make."""

from krm_sdk import KubeObject
from krmkit.load.flux.resource_sets import expand_resource_set
from krmkit.load.planned_units import Budget
from krmkit.model.resource import Resource
from tests.check.harness import PODS, WRONG, bootstrap, check, config_map, definition, flannel, manifest
from tests.rigs.tools import require

API = "fluxcd.controlplane.io/v1"
HEAD = f"apiVersion: {API}\nkind: ResourceSet\nmetadata: {{name: teams, namespace: flux-system}}\nspec:\n"
TEAMS = """\
  inputs:
  - {team: red, pods: 10.244.0.0/16}
  resources:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: << inputs.team >>}
    data:
      PODS: << inputs.pods | quote >>
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: << inputs.team >>}
    spec:
      path: ./teams/<< inputs.team >>
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
      postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}
"""


def repository(spec):
    files = {"clusters/prod/set.yaml": HEAD + spec, "teams/red/cni.yaml": flannel("${PODS}")}
    return bootstrap() | files | {"kubeadm.yaml": definition()}


def places(done, topic):
    return [(file, line) for rule, file, line in done.found if rule.startswith(topic)]


def made(spec, *others):
    """Return the objects of a set by their names."""
    known = [Resource(KubeObject.parse(text), "other.yaml") for text in others]
    objects, problems = expand_resource_set(
        Resource(KubeObject.parse(HEAD + spec), "set.yaml"), lambda *_: known, Budget()
    )
    assert not problems
    return {one.item.name: one.item for one in objects}


def test_a_value_is_traced_to_its_input_and_corrected_there(krmkit):
    assert places(check(krmkit, repository(TEAMS)), "networks/addon") == [("clusters/prod/set.yaml", 6)]
    assert check(krmkit, {}, "--fix").changed == {"clusters/prod/set.yaml": [f"- {{team: red, pods: {PODS}}}"]}


def test_a_copied_config_map_has_the_originals_variables(krmkit):
    copy = "<< inputs.team >>, annotations: {fluxcd.controlplane.io/copyFrom: flux-system/shared}}\n    data"
    files = repository(TEAMS.replace("<< inputs.team >>}\n    data", copy))
    done = check(krmkit, files | {"clusters/prod/shared.yaml": config_map("shared", PODS=WRONG)})
    assert places(done, "networks/addon") == [("clusters/prod/shared.yaml", 8)]


def test_a_missing_input_fails_the_set(krmkit):
    done = check(krmkit, repository(TEAMS.replace("inputs.pods", "inputs.pod")))
    assert places(done, "build/failed") == [("clusters/prod/set.yaml", 8)]


def test_a_template_with_loops_and_functions_is_rendered():
    require("helm")
    spec = """\
  inputs: [{team: Red Team, sizes: [s, m]}, {team: blue}]
  resourcesTemplate: |
    <<- range $size := get inputs "sizes" | default list >>
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: made-<< inputs.team | slugify >>-<< $size >>
    data: {text: "{{ .kept }}"}
    <<- end >>
"""
    texts = {name: item.get("data", "text") for name, item in made(spec).items()}
    assert texts == {"made-red-team-s": "{{ .kept }}", "made-red-team-m": "{{ .kept }}"}


def test_static_providers_permute_and_a_disabled_object_is_left_out():
    spec = """\
  inputStrategy: {name: Permute}
  inputs: [{team: a, state: enabled}, {team: b, state: disabled}, {team: a, state: enabled}]
  inputsFrom: [{name: the-zone}]
  resources:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: made-<< inputs.teams.team >>-<< inputs.the_zone.zone >>
      annotations:
        fluxcd.controlplane.io/reconcile: << inputs.teams.state >>
"""
    static = {"type": "Static", "defaultValues": {"zone": "eu"}}
    assert list(made(spec, manifest(API, "ResourceSetInputProvider", "the-zone", spec=static))) == ["made-a-eu"]


def test_with_inputs_from_outside_only_a_secrets_own_values_are_judged(krmkit):
    spec = """\
  inputsFrom: [{name: pull-requests}]
  resources:
  - apiVersion: v1
    kind: Secret
    metadata: {name: pr-<< inputs.id >>, namespace: flux-system}
    stringData:
      token: made-up-otter-12
      password: << inputs.password >>
"""
    done = check(krmkit, repository(spec))
    assert places(done, "secrets/") == [("clusters/prod/set.yaml", 11)]
    assert "outside the repository" in done.gaps["ResourceSet/flux-system/teams"]
