"""ClusterResourceSets: one for each addon, with its objects in ConfigMaps and Secrets."""

from typing import NamedTuple

import msgspec

from krm_sdk import KubeObject, Results, parse_objects
from krmkit.encoded import to_base64
from krmkit.kube import CLUSTER_API_ADDONS
from krmkit.kube.data_keys import keys_of
from krmkit.kube.grants import REVOCABLE, is_revocable
from krmkit.kube.marks import GENERATED_BY
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from ..delivery import Delivery, object_name, refuse_encrypted
from ..history import HELD_KEY, REVOKED, held_text
from ..lock import digest
from ..plan import Plan
from ..removal import remaining_grants_clause
from ..revocation import emptied_bindings
from ..spec import Spec
from .cluster_api import NO_SUBSTITUTION, cluster_selector

# Client-side apply keeps the whole object, as JSON, in annotations that hold 262,144 bytes.
_CHUNK_BYTES = 200_000
_CLIENT_SIDE_BYTES = 260_000
_OBJECT_BYTES = 1 << 20
_MOST_CHUNKS = 100
# Objects are applied in order, and the others may need these.
_FIRST = {"Namespace": 0, "CustomResourceDefinition": 1}


class _Chunk(NamedTuple):
    """The objects for one ConfigMap or Secret of a ClusterResourceSet, and their YAML."""

    is_secret: bool
    items: list[KubeObject]
    texts: list[str]


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    payloads = (item for planned in plan.addons for item in planned.originals)
    refuse_encrypted(
        payloads, "a ClusterResourceSet", "use the backend flux or argo, or run decrypt-sops first", results
    )
    selector = cluster_selector(plan.target, step)
    # The management cluster serves the version that its Cluster is written in.
    version = plan.target.definition and plan.target.definition.item.version
    header = {"apiVersion": f"{CLUSTER_API_ADDONS}/{version}", "kind": "ClusterResourceSet"}
    objects = [item for planned in plan.addons for item in planned.management + planned.releases]
    payloads_by_name = [(planned.name, planned.workload, step.at("addons", planned.number)) for planned in plan.addons]
    # A ClusterResourceSet never deletes. These have one of their own, so that they outlast their addon.
    revoked = emptied_bindings(plan)
    for planned in plan.addons:
        is_generated = planned.addon.select and GENERATED_BY in planned.addon.select.annotations
        # Only generated bindings are emptied, and only where the last output names them.
        if not planned.originals and not (revoked or (is_generated and plan.history.items)):
            problem = "a ClusterResourceSet never deletes, so an empty addon revokes nothing"
            fix = "deliver each binding once with no subjects, then drop the addon"
            results.error(f"{problem}; {fix}", step.at("addons", planned.number))
    for name, items, at in payloads_by_name + [(REVOKED, revoked, step.at("addons"))] * bool(revoked):
        owner = {"name": object_name(plan.target, name, step), "namespace": plan.target.namespace}
        for strategy, chunks in _holders_by_strategy(items, results).items():
            if len(chunks) > _MOST_CHUNKS:
                problem = (
                    f"it needs {len(chunks)} ConfigMaps and Secrets, and a ClusterResourceSet takes {_MOST_CHUNKS}"
                )
                results.error(f"{problem}; split it into several addons", at)
            elif chunks:
                holders = [_holder(chunk, owner, suffix, step) for suffix, chunk in chunks.items()]
                references = [{"kind": holder.kind, "name": holder.name} for holder in holders]
                settings = {"strategy": strategy, "clusterSelector": selector, "resources": references}
                metadata = owner if strategy == "Reconcile" else {**owner, "name": f"{owner['name']}.once"}
                objects += [step.marked({**header, "metadata": metadata, "spec": settings}), *holders]
    _warn_of_unapplied_changes(plan, objects, revoked, step, results)
    return Delivery(objects)


def _holders_by_strategy(items: list[KubeObject], results: Results) -> dict[str, dict[str, _Chunk]]:
    """Divide the objects among ConfigMaps and Secrets, by strategy and then by name suffix.

    When a holder changes, Reconcile patches all of its objects and nulls each field that they do not state. So what
    cannot take that is applied once, and what would lose a caBundle is patched only when it changes itself.
    """
    shared = []
    own: dict[str, dict[str, _Chunk]] = {"Reconcile": {}, "ApplyOnce": {}}
    for item in items:
        if _is_applied_once(item):
            results.info(
                "a ClusterResourceSet cannot patch this object, so it is created once; rename it to change it", item
            )
            own["ApplyOnce"][digest(item.identity)] = _chunks([item], results)[0]
        elif _awaits_ca_bundle(item):
            own["Reconcile"][digest(item.identity)] = _chunks([item], results)[0]
        else:
            shared.append(item)
    numbered = {str(number): chunk for number, chunk in enumerate(_chunks(shared, results), 1)}
    return {**own, "Reconcile": numbered | own["Reconcile"]}


def _is_applied_once(item: KubeObject) -> bool:
    """Return whether the object cannot be patched: it has immutable fields, or is a Secret that a controller fills."""
    if item.is_kind("Secret", group=""):
        return not keys_of(item)
    return (item.group, item.kind) in (("batch", "Job"), ("", "Pod"), ("", "PersistentVolumeClaim"))


def _awaits_ca_bundle(item: KubeObject) -> bool:
    if item.kind == "APIService":
        clients = [item.at("spec")]
    elif item.kind == "CustomResourceDefinition" and item.may_contain("clientConfig"):
        clients = item.find("spec.conversion.webhook.clientConfig")
    else:
        clients = item.find("webhooks.*.clientConfig") if item.kind.endswith("WebhookConfiguration") else []
    return any(not client.get("caBundle") for client in clients)


def _warn_of_unapplied_changes(
    plan: Plan, objects: list[KubeObject], revoked: list[KubeObject], step: Step, results: Results
) -> None:
    """Warn of changes since the last render that never take effect: deletions, and edits under ApplyOnce."""
    texts = {held_text(item) for item in objects}
    changed = [text for item in plan.history.items if step.owns(item) and (text := held_text(item)) not in texts]
    earlier = [item for text in changed for item in parse_objects(text)]
    current = {item.identity: item for planned in plan.addons for item in planned.workload} if earlier else {}
    current |= {item.identity: item for item in revoked}
    if left := [item for item in earlier if item.identity not in current]:
        names = listing(f"{item.kind}/{item.name}" for item in left)
        problem = f"a ClusterResourceSet never deletes, so {names} stay on the cluster{remaining_grants_clause(left)}"
        results.warning(f"{problem}; delete them by hand", step.at("addons"))
    for old in earlier:
        if (new := current.get(old.identity)) and _is_applied_once(new) and new.get("spec") != old.get("spec"):
            results.warning("this object is created once, so its change reaches no existing cluster; rename it", new)


def _chunks(items: list[KubeObject], results: Results) -> list[_Chunk]:
    chunks: list[_Chunk] = []
    room = 0
    for item in sorted(items, key=lambda item: (_FIRST.get(item.kind, 2), not _is_secret(item))):
        is_secret = _is_secret(item)
        # The leading separator also keeps an object written as JSON from making the whole value look like JSON.
        text = "---\n" + item.to_yaml().removesuffix("\n") + "\n"
        size = _encoded_size(text, is_secret)
        if len(text.encode()) > _OBJECT_BYTES:
            results.error(
                "this object alone is over the 1 MiB that a ConfigMap holds; use the backend flux or argo", item
            )
        elif size > _CLIENT_SIDE_BYTES:
            results.warning("this object is too large for client-side apply; apply the output with --server-side", item)
        if size > room or chunks[-1].is_secret != is_secret:
            chunks.append(_Chunk(is_secret, [], []))
            room = _CHUNK_BYTES
        chunks[-1].items.append(item)
        chunks[-1].texts.append(text)
        room -= size
    return chunks


def _is_secret(item: KubeObject) -> bool:
    return item.sensitive or item.is_kind("Secret", group="")


def _encoded_size(text: str, is_secret: bool) -> int:
    if is_secret:
        return len(text.encode()) * 4 // 3 + 4
    # Go's JSON writes each of these three as a six-character escape.
    return len(msgspec.json.encode(text)) + 5 * sum(map(text.count, "<>&"))


def _holder(chunk: _Chunk, owner: dict[str, str], suffix: str, step: Step) -> KubeObject:
    text = "".join(chunk.texts)
    annotations = NO_SUBSTITUTION | ({REVOCABLE: "true"} if any(map(is_revocable, chunk.items)) else {})
    metadata = {**owner, "name": f"{owner['name']}.{suffix}", "annotations": annotations}
    body: dict[str, object] = {"data": {HELD_KEY: text}}
    if chunk.is_secret:
        body = {"type": "addons.cluster.x-k8s.io/resource-set", "data": {HELD_KEY: to_base64(text)}}
    kind = "Secret" if chunk.is_secret else "ConfigMap"
    holder = step.marked({"apiVersion": "v1", "kind": kind, "metadata": metadata, **body})
    holder.sensitive = any(item.sensitive for item in chunk.items)
    return holder
