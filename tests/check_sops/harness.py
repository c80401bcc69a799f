"""Runs check-sops in process, on the working directory."""

from pathlib import Path

from krm_sdk import KubeObject, ResourceList, parse_objects
from krmkit.load.kustomize.source_finder import SourceFinder
from krmkit.model.cluster import Cluster, Repository
from krmkit.model.resource import Origin, Resource, Unit
from krmkit.root import Root
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.run import Run
from tests.decrypt_sops.harness import PASSWORD


def config(**spec):
    return {"apiVersion": "krmkit.dev/v1", "kind": "CheckSops", "metadata": {"name": "check"}, "spec": spec}


def check(*files, built=None, origin="", decryption=None, whole_repository=True, **spec):
    """The findings, as `severity rule file:line field: message`. `built` is the output of a build of this folder."""
    items = [item for file in files for item in parse_objects(Path(file).read_bytes(), source=str(file))]
    made = parse_objects(built or "", source="<build>")
    before, steps = [item.to_yaml() for item in items + made], read_steps([(KubeObject(config(**spec)), "")])
    if whole_repository:
        results = in_repository(items, made, origin, decryption, steps[0])
    else:
        resources = ResourceList(items + made)
        run_steps(resources, steps, Run(Caller(), origins={"<build>": Origin(origin, ".")}))
        results = resources.results
    assert [item.to_yaml() for item in items + made] == before
    text = "\n".join(map(str, results))
    assert not any(word in text for word in (PASSWORD, "AGE-SECRET-KEY-", "internal error")), text
    found = [(result, result.tags.get("rule", "-").removeprefix("secrets/"), result.location) for result in results]
    return [f"{one.severity} {rule} {at.file}:{at.line} {at.field}: {one.message}" for one, rule, at in found]


def in_repository(items, made, origin, decryption, step):
    """Run the rules as `krmkit check` does, on one cluster that has all of the folder's files."""
    plain, build = (Unit(name="unit", folder=".", is_decrypted=decryption, is_kustomized=on) for on in (False, True))
    resources = [Resource(item, item.source, plain) for item in items] + [
        Resource(item, origin, build) for item in made
    ]
    files = sorted(str(path) for path in Path().rglob("*") if path.is_file())
    root = Root.of_repository(".")
    cluster = Cluster("one", resources, repository=Repository(root=root), files=files, root=root, settings=step.config)
    cluster.source_files = SourceFinder(whole=False).files_of
    outcome = run_rules(cluster, ["secrets"], excuses=implementation_of(step.function).excuses(step.spec, step.config))
    return [finding.to_result() for finding in outcome.findings]


def places(findings):
    return [finding.partition(": ")[0].strip() for finding in findings]
