"""Makes the bindings that carry out the grants."""

from typing import Any

import msgspec

from krm_sdk import KubeObject, Results
from krmkit.access.grants import RBAC_GROUP, Grant, RoleRef, Subject
from krmkit.steps.engine.step import Step

from . import binding_names

# On what is generated from an input, so that a later step can tell that the input is taken care of.
SOURCE = "krmkit.dev/source"
# Client-side apply keeps a JSON copy of the object in an annotation, and annotations end at 256 KiB.
# The margin is for our marks, and for labels that later steps add.
_APPLY_LIMIT = 256 * 1024 - 1024

# A namespace, a role, and who holds it there.
Access = set[tuple[str, RoleRef, Subject]]


def make_bindings(grants: list[Grant], step: Step, results: Results, *, per_subject: bool) -> list[KubeObject]:
    merged: dict[tuple[str, str], tuple[Grant, set[Subject]]] = {}
    for grant in grants:
        for namespace in grant.namespaces:
            first, subjects = merged.setdefault((namespace, grant.binding), (grant, set()))
            if (first.role, first.source) != (grant.role, grant.source):
                problem = f"this and {first.at.location} would both make the binding {grant.binding}"
                results.error(f"{problem}; rename one of them", grant.at)
            subjects.update(member.subject for member in grant.members)

    bindings = []
    too_large = set()
    for (namespace, name), (grant, subjects) in sorted(merged.items(), key=lambda entry: entry[0]):
        ordered = sorted(subjects, key=lambda subject: (subject.kind, subject.namespace, subject.name))
        parts = (
            {binding_names.for_subject(name, subject): [subject] for subject in ordered}
            if per_subject
            else {name: ordered}
        )
        for part, held in parts.items():
            value = _binding(part, namespace, grant, held)
            if part not in too_large and _applied_size(value) > _APPLY_LIMIT:
                too_large.add(part)
                problem = f"the binding {part}, with {len(held)} subjects, is too large for client-side apply"
                fix = "use `kubectl apply --server-side`, or bind a group instead"
                results.warning(f"{problem}; {fix}", grant.at)
            bindings.append(step.marked(value))
    return bindings


def _binding(name: str, namespace: str, grant: Grant, subjects: list[Subject]) -> dict[str, object]:
    metadata: dict[str, object] = {"name": name, "namespace": namespace} if namespace else {"name": name}
    if grant.source:
        metadata["annotations"] = {SOURCE: grant.source}
    return {
        "apiVersion": f"{RBAC_GROUP}/v1",
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC_GROUP, "kind": grant.role.kind, "name": grant.role.name},
        # Written even when empty: that is what makes an apply revoke the last subject.
        "subjects": [_reference(subject) for subject in subjects],
    }


def _reference(subject: Subject) -> dict[str, str]:
    if subject.namespace:
        return {"kind": subject.kind, "name": subject.name, "namespace": subject.namespace}
    return {"apiGroup": RBAC_GROUP, "kind": subject.kind, "name": subject.name}


def _applied_size(value: dict[str, Any]) -> int:
    data = msgspec.json.encode(value)
    # Go writes each of these as a six-byte escape.
    return len(data) + 5 * sum(map(data.count, (b"<", b">", b"&")))


def access_of_grants(grants: list[Grant]) -> Access:
    return {
        (namespace, grant.role, member.subject)
        for grant in grants
        for namespace in grant.namespaces
        for member in grant.members
    }


def access_of_binding(item: KubeObject, namespace: str) -> Access:
    role = RoleRef(item.get_str("roleRef", "kind", default=""), item.get_str("roleRef", "name", default=""))
    return {
        (namespace, role, Subject(entry.get("kind", ""), entry.get("name", ""), entry.get("namespace", "")))
        for entry in item.decode(list[dict[str, str]], "subjects")
    }
