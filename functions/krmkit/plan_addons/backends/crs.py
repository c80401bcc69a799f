"""ClusterResourceSets: one for each addon, with its objects in ConfigMaps and Secrets."""

from typing import NamedTuple

import msgspec

from krm_sdk import KubeObject, Results
from krmkit.encoded import to_base64
from krmkit.engine.step import Step

from ..delivery import Delivery, object_name, refuse_encrypted
from ..plan import Plan
from ..spec import Spec
from .cluster_api import NO_SUBSTITUTION, cluster_selector

# Client-side apply keeps the whole object, as JSON, in annotations that hold 262,144 bytes.
_CHUNK_BYTES = 200_000
_CLIENT_SIDE_BYTES = 260_000
_OBJECT_BYTES = 1 << 20
_MOST_CHUNKS = 100
_KEY = "resources.yaml"
# Objects are applied in order, and the others may need these.
_FIRST = {"Namespace": 0, "CustomResourceDefinition": 1}


class _Chunk(NamedTuple):
    is_secret: bool
    items: list[KubeObject]
    texts: list[str]


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    refuse_encrypted([item for planned in plan.addons for item in planned.originals], "a ClusterResourceSet", results)
    selector = cluster_selector(plan.target, step)
    objects = []
    for planned in plan.addons:
        objects += planned.management
        if not planned.workload:
            continue
        metadata = {"name": object_name(plan.target, planned.name, step), "namespace": plan.target.namespace}
        chunks = _chunks(planned.workload, results)
        if len(chunks) > _MOST_CHUNKS:
            problem = f"it needs {len(chunks)} ConfigMaps and Secrets, and a ClusterResourceSet takes {_MOST_CHUNKS}"
            results.error(f"{problem}; split it into several addons", step.at("addons", planned.number))
            continue
        holders = [_holder(chunk, metadata, number, step) for number, chunk in enumerate(chunks, 1)]
        references = [{"kind": holder.kind, "name": holder.name} for holder in holders]
        settings = {"strategy": "Reconcile", "clusterSelector": selector, "resources": references}
        # The management cluster serves the version that its Cluster is written in.
        version = plan.target.definition and plan.target.definition.item.version
        header = {"apiVersion": f"addons.cluster.x-k8s.io/{version}", "kind": "ClusterResourceSet"}
        objects += [step.marked({**header, "metadata": metadata, "spec": settings}), *holders]
    return Delivery(objects, {})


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


def _holder(chunk: _Chunk, owner: dict[str, str], number: int, step: Step) -> KubeObject:
    text = "".join(chunk.texts)
    metadata = {**owner, "name": f"{owner['name']}.{number}", "annotations": NO_SUBSTITUTION}
    body: dict[str, object] = {"data": {_KEY: text}}
    if chunk.is_secret:
        body = {"type": "addons.cluster.x-k8s.io/resource-set", "data": {_KEY: to_base64(text)}}
    kind = "Secret" if chunk.is_secret else "ConfigMap"
    holder = step.marked({"apiVersion": "v1", "kind": kind, "metadata": metadata, **body})
    holder.sensitive = any(item.sensitive for item in chunk.items)
    return holder
