"""Makes the references to a Secret follow its hashed name."""

from collections.abc import Iterator

from krm_sdk import KubeObject, Results, View

from . import FLUX_HELM, FLUX_KUSTOMIZE
from .key_path import KeyPath
from .references import pod_references
from .workloads import pod_spec

_FLUX = ".toolkit.fluxcd.io"
_AUTH = ("ingress.kubernetes.io/auth-secret", "nginx.ingress.kubernetes.io/auth-secret")
# By group and kind, the fields that name a Secret, beside those of a pod spec.
_FIELDS = {
    ("networking.k8s.io", "Ingress"): ["spec.tls.*.secretName", *(f"metadata.annotations.[{key}]" for key in _AUTH)],
    ("", "ServiceAccount"): ["imagePullSecrets.*.name", "secrets.*.name"],
    (FLUX_HELM, "HelmRelease"): ["spec.valuesFrom.[kind=Secret].name", "spec.kubeConfig.secretRef.name"],
    (FLUX_KUSTOMIZE, "Kustomization"): [
        "spec.postBuild.substituteFrom.[kind=Secret].name",
        "spec.decryption.secretRef.name",
        "spec.kubeConfig.secretRef.name",
    ],
}
_OF_FLUX = ["spec.secretRef.name", "spec.certSecretRef.name", "spec.proxySecretRef.name"]
_LABEL_MAPS = {"labels", "matchLabels", "selector"}
_STALE = (
    "this may name a Secret that has a hash added to its name, and krmkit does not know the field; "
    "if it does, set disableNameSuffixHash on that Secret, or remove its needs-hash annotation"
)
_AMBIGUOUS = "several Secrets had this name before their hashes were added; give each a name of its own"


def follow_renames(items: list[KubeObject], renamed: dict[tuple[str, str], str], results: Results) -> None:
    """Correct the references to Secrets. `renamed` has their new names, by namespace and old name.

    A Secret with no namespace is taken to follow its users.
    A name that maps to itself was given to several Secrets, so a reference to it is only warned of.
    """
    old_names = {name for _, name in renamed}
    for item in items:
        if item.is_local_config or (len(old_names) < 50 and not item.may_contain(*old_names)):
            continue
        with results.collecting():
            leaves = {leaf.path: leaf.text for leaf in item.leaves() if leaf.text in old_names}
            known = {view.field_path for view in _references(item)} if leaves else set()
            changes: dict[KeyPath, str] = {}
            for path, old in leaves.items():
                namespace = (path not in known and _beside(item, path, "namespace")) or item.namespace
                new = renamed.get((namespace, old)) or renamed.get(("", old))
                if new == old and path in known:
                    results.warning(_AMBIGUOUS, item.at(*path))
                elif new and path in known:
                    changes[path] = new
                elif new and _may_name_a_secret(item, path):
                    results.warning(_STALE, item.at(*path))
            item.update(changes)


def _references(item: KubeObject) -> Iterator[View]:
    pod = item.at("template", "spec") if item.is_kind("PodTemplate", group="") else pod_spec(item)
    for reference in () if pod is None else pod_references(pod):
        if reference.kind == "Secret":
            yield reference.holder.at(reference.key)
    for field in _FIELDS.get((item.group, item.kind), _OF_FLUX if item.group.endswith(_FLUX) else ()):
        yield from item.find(field)
    for rule in item.each("rules") if item.is_kind("Role", group="rbac.authorization.k8s.io") else ():
        yield from rule.each("resourceNames") if "secrets" in rule.get_list("resources") else ()


def _beside(item: KubeObject, path: KeyPath, key: str) -> str:
    value = item.get(*path[:-1], key) if path[-1] == "name" and "<<" not in path else None
    return value if isinstance(value, str) else ""


def _may_name_a_secret(item: KubeObject, path: KeyPath) -> bool:
    """Return whether a field may name a Secret: in a known kind only if its key says so, in others nearly always."""
    keys = [key for key in path if isinstance(key, str)]
    if kind := _beside(item, path, "kind"):
        return kind == "Secret"
    if any("secret" in key.lower() for key in keys[-2:]):
        return True
    is_known = "." not in item.group or item.group.endswith((".k8s.io", _FLUX))
    return not is_known and "metadata" not in keys and _LABEL_MAPS.isdisjoint(keys)
