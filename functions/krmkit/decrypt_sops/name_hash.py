"""kustomize's hash of a Secret's content, and the fields that must follow the new name."""

import hashlib

from krm_sdk import KubeObject
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.sops.formats.file import Path, keys_of
from krmkit.sops.formats.json_file import go_string

# kustomize swaps these, so that a hash spells no word.
_LETTERS = str.maketrans("013ae", "ghkmt")
_IN_PODS = [
    ("imagePullSecrets", "name"),
    ("volumes", "secret", "secretName"),
    ("sources", "secret", "name"),
    ("csi", "nodePublishSecretRef", "name"),
    ("valueFrom", "secretKeyRef", "name"),
    ("envFrom", "secretRef", "name"),
]
_AUTH = ("ingress.kubernetes.io/auth-secret", "nginx.ingress.kubernetes.io/auth-secret")
# For each kind, how the paths of its references end.
_REFERENCES: dict[str, list[tuple[str, ...]]] = {
    **{kind: list(_IN_PODS) for kind in (*WORKLOAD_KINDS, "PodTemplate")},
    "Ingress": [("tls", "secretName"), *(("annotations", name) for name in _AUTH)],
    "ServiceAccount": [("imagePullSecrets", "name"), ("secrets", "name")],
    "Role": [("rules", "resourceNames")],
}


def name_hash(secret: KubeObject) -> str:
    def written(field: str) -> str:
        entries = sorted((str(leaf.path[1]), leaf.text) for leaf in secret.leaves(field) if leaf.path[1:])
        return "{" + ",".join(f"{go_string(key)}:{go_string(text)}" for key, text in entries) + "}"

    # The name is always empty in what kustomize hashes.
    fields = ['"data":' + (written("data") if secret.has("data") else '""'), '"kind":"Secret"', '"name":""']
    fields += ['"stringData":' + written("stringData")] if secret.has("stringData") else []
    fields.append('"type":' + go_string(secret.get_str("type", default="")))
    return hashlib.sha256(f"{{{','.join(fields)}}}".encode()).hexdigest()[:10].translate(_LETTERS)


def update_references(items: list[KubeObject], renamed: dict[tuple[str, str], str]) -> None:
    """`renamed` is by namespace and old name. A Secret with no namespace is taken to follow its users."""
    for item in items:
        endings = _REFERENCES.get(item.kind)
        if not endings or item.is_local_config or not item.may_contain("secret", "Secret"):
            continue
        changes: dict[Path, str] = {}
        for leaf in item.leaves():
            name = renamed.get((item.namespace, leaf.text)) or renamed.get(("", leaf.text))
            if name and any(keys_of(leaf.path)[-len(ending) :] == ending for ending in endings):
                is_other_resource = item.kind == "Role" and "secrets" not in item.get_list(*leaf.path[:2], "resources")
                changes |= {} if is_other_resource else {leaf.path: name}
        item.update(changes)
