"""Narrows the input to one cluster, and finds its Kyma Runtime."""

from krm_sdk import KrmError, KubeObject
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.names import original_name, original_namespace

from .model import Place

RUNTIME = ("infrastructuremanager.kyma-project.io", "Runtime")
SHOOT = ("core.gardener.cloud", "Shoot")


def of_kind(items: list[KubeObject], group: str, kind: str) -> list[KubeObject]:
    return [item for item in items if item.is_kind(kind, group=group)]


def items_of_cluster(items: list[KubeObject], name: str | None, at: Place) -> list[KubeObject]:
    """The items, without those that belong to another cluster than the named one."""
    if name is None:
        return items
    definitions = [*of_kind(items, *RUNTIME), *of_kind(items, *SHOOT)]
    chosen = [item for item in definitions if name in _aliases(item)]
    if not chosen and not any(name in _labelled(item) for item in items):
        found = f"choose one of {_listed(definitions)}" if definitions else "add its definition, or remove this field"
        raise KrmError(f"the input has no Runtime or Shoot named {name!r}; {found}", at)
    shoots = {item.get_str("spec", "shoot", "name") for item in chosen}
    chosen += [item for item in definitions if item.kind == "Shoot" and original_name(item) in shoots]
    others = set(definitions) - set(chosen)
    foreign_configs = {_authentication_config(item) for item in others} - set(map(_authentication_config, chosen))
    ours = {name, *(alias for item in chosen for alias in _aliases(item))}

    def is_foreign(item: KubeObject) -> bool:
        if item.kind == "ConfigMap" and any((item.namespace, each) in foreign_configs for each in item.names):
            return True
        return not _labelled(item) <= ours

    return [item for item in items if item not in others and not is_foreign(item)]


def the_runtime(items: list[KubeObject], at: Place) -> KubeObject | None:
    runtimes = of_kind(items, *RUNTIME)
    if len(runtimes) > 1:
        problem = f"the input has {len(runtimes)} Runtimes ({_listed(runtimes)}), whose administrators must not mix"
        raise KrmError(f"{problem}; choose one here, or use `krmkit render --each-cluster`", at)
    return runtimes[0] if runtimes else None


def _aliases(item: KubeObject) -> set[str]:
    spaces = (f"{item.namespace}/", f"{original_namespace(item)}/", "")
    names = {kind + space + name for kind in (f"{item.kind}/", "") for space in spaces for name in item.names}
    return names | _labelled(item) | set(filter(None, [item.get_str("spec", "shoot", "name")]))


def _labelled(item: KubeObject) -> set[str]:
    """The clusters that its labels tie it to."""
    return set(filter(None, map(item.label, CLUSTER_LABELS))) if item.may_contain(*CLUSTER_LABELS) else set()


def _authentication_config(item: KubeObject) -> tuple[str, str | None]:
    path = ("spec", "kubernetes", "kubeAPIServer", "structuredAuthentication", "configMapName")
    return item.namespace, item.get_str(*path)


def _listed(items: list[KubeObject]) -> str:
    names = ["/".join(filter(None, [item.namespace, item.name])) for item in items[:10]]
    return ", ".join(names) + (", ..." if len(items) > 10 else "")
