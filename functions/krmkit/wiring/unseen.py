"""Says whether an operator, or a chart that was not rendered, may make an object that no manifest holds."""

from contextlib import suppress
from functools import cached_property

from krm_sdk import KrmError, KubeObject, Leaf
from krmkit.kube import FLUX_SOURCE_KINDS
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource, target_namespace

from .makers import MAKERS, made_by
from .reference import Reference, release_name, text_at
from .workload_references import is_custom, workload_references

# These custom kinds only configure or watch what exists.
_MAKE_NOTHING = ("Monitor", "Rule", "Route", "Dashboard", "Probe", "ScrapeConfig", "NetworkPolicy", "Endpoint")
_OF_FLUX = ("Kustomization", "HelmRelease", *FLUX_SOURCE_KINDS)


class Unseen:
    """Get it with `cluster.once(Unseen)`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @cached_property
    def apps(self) -> list[tuple[str, Resource]]:
        """The releases and other apps whose objects are not all known, each with the namespace that it fills."""
        return [(target_namespace(app.item), app) for app, _ in self._cluster.unread]

    @cached_property
    def _operated(self) -> list[tuple[str, Resource]]:
        """The custom resources of which it is not known what they make."""
        custom = (one for one in self._cluster.resources if is_custom(one.item) and not _is_tabled(one.item))
        return [
            ("" if one.item.kind.startswith("Cluster") and one.item.kind != "Cluster" else one.namespace, one)
            for one in custom
            if not one.item.kind.endswith(_MAKE_NOTHING)
        ]

    @cached_property
    def _uses(self) -> set[tuple[Resource, str]]:
        return {(one.holder, one.name) for one in self._cluster.once(workload_references)}

    def is_named(self, reference: Reference) -> bool:
        """Return whether a custom resource or a chart's values hold the name, other than to use that object."""
        for namespace, resource in (*self._operated, *self.apps):
            item = resource.item
            is_near = namespace in ("", reference.namespace) or not reference.namespace
            if not item.may_contain(reference.name) or resource is reference.holder:
                continue
            if reference.kind in _OF_FLUX and not item.may_contain(reference.kind):
                continue
            # Nothing in a namespace can be what creates it.
            if reference.kind == "Namespace" and resource.namespace == reference.name:
                continue
            if is_near and reference.kind == "Secret" and item.name == reference.name and is_custom(item):
                return True
            with suppress(KrmError):
                part = ("spec", "values") if item.kind == "HelmRelease" else ("spec",)
                leaves = [one for one in item.leaves(*part) if reference.kind != "Namespace" or not _is_link(one)]
                # An operator may be told to write to another namespace.
                reaches = is_near or (
                    is_custom(item) and any(_is_namespace(one, reference.namespace) for one in leaves)
                )
                words = (word for leaf in leaves for word in (leaf.text, *leaf.path[-2:]))
                if reaches and (resource, reference.name) not in self._uses and reference.name in words:
                    return True
        return False

    def is_named_after(self, reference: Reference) -> bool:
        """Return whether the name has in it that of a release, a chart or a custom resource of its namespace."""
        # A cluster-wide object is often named after the Service that it connects to.
        others = ((namespace, one) for namespace, one in self._operated if namespace or one is not reference.holder)
        names = [one.item.name for namespace, one in others if namespace in ("", reference.namespace)]
        names += [one.name for one in self._cluster.unrendered_charts if one.namespace in ("", reference.namespace)]
        for item in (app.item for app in self.apps_in(reference.namespace)):
            names += [item.name, release_name(item), text_at(item, "spec", "values", "fullnameOverride")]
        return any(f"-{name}-" in f"-{reference.name}-" for name in names if name)

    def namesake(self, service: Reference) -> tuple[str, Resource] | None:
        """Return a release, a database cluster or a Certificate that shows where a Service of this name is."""
        name = service.name
        for namespace, one in (*self.apps, *self._operated):
            is_release = one.item.kind in ("HelmRelease", "Application") and release_name(one.item) == name
            if namespace and (is_release or (one.item.kind == "Cluster" and name.rpartition("-")[0] == one.item.name)):
                return namespace, one
        for one in (one for one in self._cluster.resources if one.item.kind == "Certificate"):
            if one.namespace != service.namespace and one.item.may_contain(f"{name}.{one.namespace}.svc"):
                hosts = (leaf.text for leaf in one.item.leaves("spec", "dnsNames"))
                if any(host.startswith(f"{name}.{one.namespace}.svc") for host in hosts):
                    return one.namespace, one
        return None

    def is_nearly_complete(self, kind: str, *, besides: Resource | None = None) -> bool:
        """Return whether what was not read is unlikely to hold a Namespace or one of Flux's objects.

        A remote base is nearly always another project's installation, and the files of a failed build were searched.
        Another repository's folder may hold anything, unless it is named for its CRDs.
        """
        whole = (one for one in self._cluster.unread if one.what == "all" and one.may_apply(kind))
        others = (one.declaration.item for one in whole if one.declaration is not besides)
        return self._cluster.is_bootstrapped and all(
            "crd" in item.name + text_at(item, "spec", "path") for item in others
        )

    def apps_in(self, namespace: str) -> list[Resource]:
        return [app for target, app in self.apps if target in ("", namespace) or not namespace]


def _is_tabled(item: KubeObject) -> bool:
    """Return whether the table of makers knows what an object makes. Other projects use the same kinds' names."""
    return item.kind in MAKERS and any(made_by(item, ""))


def _is_link(leaf: Leaf) -> bool:
    """Return whether a field is the name in a reference such as `storeRef`, which is no namespace's."""
    return leaf.path[-1:] == ("name",) and any(str(key).endswith(("Ref", "Refs")) for key in leaf.path[-3:])


def _is_namespace(leaf: Leaf, namespace: str) -> bool:
    return leaf.text == namespace and "namespace" in str(leaf.path).lower()
