"""inject-cidrs: addons inherit the cluster's networks."""

from collections.abc import Iterator

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, ResourceList, Result, Results
from krmkit.kube.marks import LOCAL_CONFIG, consumer_of, generator_of
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.networks.discovery import configure_addons, configure_targets, injection_of, require_addon
from krmkit.networks.editable import still_encrypted
from krmkit.networks.injection import Injection
from krmkit.networks.network import cluster_network
from krmkit.networks.spec import Spec
from krmkit.rules.runner import run_rules
from krmkit.sops import is_encrypted
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: InjectCIDRs
metadata:
  name: cidrs
spec:  # leave it out to take everything from the cluster definition in the list
  pods: [10.32.0.0/14]
  services: [10.128.0.0/16]
"""


# No edit corrects these, so a run that edits goes on, and warns.
_ONLY_WARNED_OF = {f"networks/{name}" for name in ("address-in-range", "kubelet-dns", "manual-change", "stray-range")}


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    cluster, said = step.as_cluster(), set[str]()
    if step.is_revisit:
        from .revisit import second_pass

        first, said = step.cache.pop(("first visit", step.run.cluster), (None, said))
        if (injection := second_pass(cluster, first, step)) is None:
            return
    else:
        injection = _first_pass(cluster, step)
    cluster.provide(injection_of, injection)
    outcome = run_rules(cluster, ["networks"])
    edits = [finding for finding in outcome.findings if finding.edit]
    results = Results(_as_result(found, spec) for found in outcome.findings if not found.edit)
    results += [gap.to_result() for gap in outcome.gaps]
    results += _obstacles(edits, injection, spec)
    resources.results += [result for result in results if str(result) not in said]
    if step.later_marks and not step.is_revisit:
        step.cache["first visit", step.run.cluster] = injection, set(map(str, results))
    if spec.mode == "check" or not results.failed:
        resources.results += [_as_result(finding, spec) for finding in edits]
    if spec.mode == "inject" and not results.failed:
        for item, corrected in _corrections(edits).items():
            item.become(corrected)


def _first_pass(cluster: Cluster, step: Step) -> Injection:
    network = cluster.once(cluster_network)
    # What later steps generated in an earlier render, they will generate again.
    items = [
        item for item in network.copies.items if not step.later_marks or generator_of(item) not in step.later_marks
    ]
    injection = Injection(items, network)
    injection.exempt.update(filter(generator_of, items) if step.caller.writes_in_place else ())
    configure_addons(injection)
    configure_targets(injection, may_miss=range(len(injection.spec.targets)) if step.later_marks else ())
    if not step.later_marks:
        require_addon(injection)
    return injection


def _corrections(edits: list[Finding]) -> dict[KubeObject, KubeObject]:
    return {finding.resource.item: finding.edit.corrected for finding in edits if finding.resource and finding.edit}


def _as_result(finding: Finding, spec: Spec) -> Result:
    if finding.edit and spec.mode == "check":
        finding = replace(finding, advice="correct it, or render without mode: check")
    elif finding.edit:
        finding = replace(finding, problem=" -> ".join(finding.edit.shown), advice="", severity="info", rule="")
    elif finding.rule in _ONLY_WARNED_OF and spec.mode == "inject":
        finding = replace(finding, severity="warning")
    return finding.to_result()


def _obstacles(edits: list[Finding], injection: Injection, spec: Spec) -> Iterator[Result]:
    """Yield why an edit cannot be made, or would not reach the cluster."""
    first = {finding.resource.item: finding for finding in reversed(edits) if finding.resource}
    users = {held: user for user, mounts in injection.mounts.items() if not user.is_local_config for held in mounts}
    for item, corrected in _corrections(edits).items():
        at = first[item].at
        if not item.kind and item.is_local_config:
            advice = "a render does not write values files, so correct it there, or run `krmkit check --fix`"
            yield from [replace(first[item], advice=advice).to_result()] * (spec.mode == "inject")
        elif is_encrypted(item):
            # Even an edit to a field in the clear would break its MAC.
            yield from still_encrypted(at).results
        elif item.is_local_config and item.annotation(LOCAL_CONFIG) in (None, "false"):
            yield from KrmError(
                "this must change, but nothing from -c is printed; move it to the manifests", at
            ).results
        elif item.is_local_config and corrected in users:
            problem = (
                f"{users[corrected].location} needs this change, but a local-config object never reaches the cluster"
            )
            yield Result("error", f"{problem}; make it an ordinary manifest", item.location)
        elif item.is_local_config and not consumer_of(item):
            # It is a source for plan-addons, and must stay current.
            problem = "this is local-config: the change reaches a cluster only if a later step emits it"
            yield Result("warning", problem, item.location)


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, revisits=True, for_check=lambda spec: replace(spec, mode="check"))
