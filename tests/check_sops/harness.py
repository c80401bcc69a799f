"""Runs check-sops in process, on the working directory."""

from pathlib import Path

from krm_sdk import KubeObject, ResourceList, parse_objects
from krmkit.model.resource import Origin
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.run import Repository, Run
from tests.decrypt_sops.harness import PASSWORD


def config(**spec):
    return {"apiVersion": "krmkit.dev/v1", "kind": "CheckSops", "metadata": {"name": "check"}, "spec": spec}


def check(*files, built=None, origin="", decryption=None, whole_repository=True, **spec):
    """The findings, as `severity file:line field: message`. `built` is the output of a build of this folder."""
    items = [item for file in files for item in parse_objects(Path(file).read_bytes(), source=str(file))]
    origins = {str(file): Origin(str(file), "", decryption) for file in files}
    items += parse_objects(built or "", source="<build>")
    origins["<build>"] = Origin(origin, ".", decryption)
    present = sorted(str(path) for path in Path().rglob("*") if path.is_file())
    run = Run(Caller(), origins=origins, repository=Repository(".", present) if whole_repository else None)
    resources, before = ResourceList(items), [item.to_yaml() for item in items]
    run_steps(resources, read_steps([(KubeObject(config(**spec)), "")]), run)
    assert [item.to_yaml() for item in resources.items] == before
    text = "\n".join(map(str, resources.results))
    assert not any(word in text for word in (PASSWORD, "AGE-SECRET-KEY-", "internal error")), text
    found = [(result, result.location) for result in resources.results]
    return [f"{result.severity} {at.file}:{at.line} {at.field}: {result.message}" for result, at in found]


def places(findings):
    return [finding.partition(": ")[0].strip() for finding in findings]
