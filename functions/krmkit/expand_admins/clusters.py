"""Finds the cluster's Kyma Runtime."""

from krm_sdk import KrmError, KubeObject
from krmkit.wording import listing

from .model import Place

RUNTIME = ("infrastructuremanager.kyma-project.io", "Runtime")
SHOOT = ("core.gardener.cloud", "Shoot")


def of_kind(items: list[KubeObject], group: str, kind: str) -> list[KubeObject]:
    return [item for item in items if item.is_kind(kind, group=group)]


def the_runtime(items: list[KubeObject], at: Place) -> KubeObject | None:
    runtimes = of_kind(items, *RUNTIME)
    if len(runtimes) > 1:
        names = ["/".join(filter(None, [item.namespace, item.name])) for item in runtimes]
        problem = f"the input has {len(runtimes)} Runtimes ({listing(names, 10)}), whose administrators must not mix"
        raise KrmError(f"{problem}; choose one here, or use `krmkit render --each-cluster`", at)
    return runtimes[0] if runtimes else None
