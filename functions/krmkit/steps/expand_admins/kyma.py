"""Finds the cluster's Kyma Runtime, and reads its administrators."""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.access.discovery import RUNTIME
from krmkit.access.grants import CLUSTER_ADMIN, EVERYWHERE, Grant, LazyLocation
from krmkit.kube.names import original_name, original_namespace
from krmkit.kube.references import Index
from krmkit.wording import listing

from . import binding_names
from .declared_providers import Providers
from .entries import read_members
from .own_lists import EMPTY_LIST
from .templates import Fill


def find_runtime(index: Index, at: LazyLocation) -> KubeObject | None:
    runtimes = index.of_kind("Runtime", group=RUNTIME[0])
    if len(runtimes) > 1:
        names = ["/".join(filter(None, [item.namespace, item.name])) for item in runtimes]
        problem = f"the input has {len(runtimes)} Runtimes ({listing(names, 10)}), whose administrators must not mix"
        raise KrmError(problem, at, advice="choose one here, or use `krmkit render --each-cluster`")
    return runtimes[0] if runtimes else None


def runtime_source(runtime: KubeObject) -> str:
    return f"Runtime/{original_namespace(runtime)}/{original_name(runtime)}"


def read_runtime(runtime: KubeObject, providers: Providers, fill: Fill, results: Results) -> list[Grant]:
    """Return the grant of cluster-admin to a Runtime's administrators. As in Kyma, each is a user's full name."""
    path = ("spec", "security", "administrators")
    entries, at = runtime.decode(list[str], *path), LazyLocation.of(runtime).at(*path)
    if not entries:
        results.warning(EMPTY_LIST, at)
    if not runtime.is_local_config:
        problem = "this Runtime is for the control plane and its bindings are for its own cluster, but both are output"
        results.warning(f"{problem}; mark it local-config, or pass it to render with -c", runtime)
    members = read_members(fill(entries, at), at, providers, results)
    binding = binding_names.for_runtime(CLUSTER_ADMIN)
    return [Grant(binding, CLUSTER_ADMIN, [EVERYWHERE], members, at, runtime_source(runtime))]
