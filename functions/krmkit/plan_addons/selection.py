"""Divides the items among the addons."""

from collections.abc import Set

from krm_sdk import KubeObject, Location, Results
from krmkit.engine.marks import generator_of
from krmkit.engine.step import Step
from krmkit.kube.selection import SelectorIndex
from krmkit.sops import is_ciphertext
from krmkit.wording import listing

from .inputs import Inputs
from .spec import Addon
from .target import CAPI, KYMA, Target

_MANAGEMENT_KINDS = ("Namespace", "Secret", "ConfigMap")
_MANAGEMENT_GROUPS = (CAPI, KYMA, "fluxcd.io", "argoproj.io")


def select(addons: list[Addon], inputs: Inputs, step: Step, results: Results) -> dict[str, list[KubeObject]]:
    """Each addon's items, by its name."""
    chosen: dict[str, list[KubeObject]] = {}
    holders: dict[tuple[str, ...], tuple[str, KubeObject]] = {}
    for item in inputs.deliverable:
        if is_ciphertext(item.kind):
            at = Location(file=item.location.file)
            results.error("an object's kind is encrypted, so no addon can select it; run decrypt-sops first", at)
    deliverable, visible = SelectorIndex(inputs.deliverable), SelectorIndex(inputs.visible)
    for number, addon in enumerate(addons):
        if addon.select is None:
            continue
        chosen[addon.name] = items = deliverable.matching(addon.select)
        if not items:
            is_hidden = bool(visible.matching(addon.select))
            why = "only local-config objects, which reach no cluster" if is_hidden else "no object"
            at = step.at("addons", number, "select")
            results.error(f"{addon.select} matches {why}; correct the selector, or add the addon's manifests", at)
        for item in items:
            holder, first = holders.setdefault(item.identity, (addon.name, item))
            if not item.name:
                results.error(f"an object of the addon {addon.name} needs a metadata.name; give it one", item)
            elif holder != addon.name:
                results.error(f"this object is in two addons, {holder} and {addon.name}; keep it in one", item)
            elif first is not item:
                results.error(f"the addon {holder} has this object twice; remove one", item)
            elif other := inputs.other_plan_of(item):
                results.error(f"{addon.name} selects this object, but {other} has it; narrow one selector", item)
    return chosen


def refuse_cluster_objects(chosen: dict[str, list[KubeObject]], target: Target, results: Results) -> None:
    own = {*target.objects, target.gardener_cluster, target.definition and target.definition.item}
    for name, items in chosen.items():
        for item in items:
            if item in own:
                results.error(f"this object defines the cluster, so it cannot be part of {name}; narrow select", item)


def leftovers(
    taken: set[KubeObject], payload_namespaces: Set[str], inputs: Inputs, results: Results, *, warn: bool
) -> list[KubeObject]:
    """What no addon has is for the management cluster, unless an addon once had it."""
    others: list[KubeObject] = []
    dropped: list[KubeObject] = []
    grants: list[KubeObject] = []
    for item in inputs.deliverable:
        if item in taken or (item.is_local_config and inputs.other_plan_of(item)):
            continue
        (dropped if inputs.addon_of(item) else grants if _is_grant(item) else others).append(item)
    if grants:
        results.warning(
            f"no addon selects {listing(item.location for item in grants)}, which an earlier step made, so the "
            "plan does not deliver them; select them, and do not apply them to the management cluster"
        )
    if dropped:
        results.warning(
            f"no addon selects {listing(item.location for item in dropped)} any more, so they reach no cluster; "
            "delete them, or remove their local-config and krmkit.dev/consumed-by annotations"
        )
    strays = [item for item in others if not _suits_management(item, payload_namespaces)]
    if strays and warn:
        results.warning(
            f"no addon selects {listing(item.location for item in strays)}, so they go to the management cluster; "
            "if they are for the workload cluster, add them to an addon"
        )
    return others


def _is_grant(item: KubeObject) -> bool:
    """Among the management objects, these would make a workload cluster's administrators the whole fleet's."""
    return generator_of(item) is not None and (item.kind.endswith("RoleBinding") or item.kind == "ServiceAccount")


def _suits_management(item: KubeObject, payload_namespaces: Set[str]) -> bool:
    if item.kind in _MANAGEMENT_KINDS:
        return (item.name if item.kind == "Namespace" else item.namespace) not in payload_namespaces
    return item.group.endswith(_MANAGEMENT_GROUPS)
