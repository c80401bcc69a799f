"""Says what a change of the step's authenticators does to a running control plane, and only if they do change."""

from collections.abc import Iterable
from contextlib import suppress

from krm_sdk import KrmError, KubeObject
from krmkit.access.api_servers import CONFIG_FLAG, TEMPLATE, APIServer, api_servers_in, config_files, written_issuers
from krmkit.kube.marks import template_name
from krmkit.kube.references import Index
from krmkit.sops.data_keys import Unreadable
from krmkit.steps.engine.run import SHARED
from krmkit.steps.engine.step import Step
from krmkit.wording import listing


class LastRender:
    """The control planes in the output folder, to compare with those that the step has just configured."""

    def __init__(self, items: list[KubeObject], step: Step) -> None:
        run, earlier = step.run, list(step.run.previous_output())
        if earlier and run.audiences:
            earlier += run.once(SHARED, lambda: run.previous_output_of(SHARED))
        self._before, self._now, self._step = Index(earlier), Index(items if earlier else ()), step

    def differs(self, item: KubeObject) -> bool | None:
        """Return whether the step's authenticators in a control plane have changed. None if that cannot be told."""
        twins = self._before.find(item.kind, item.name, item.namespace)
        if item.kind == TEMPLATE:
            same = (one for one in self._before.of_kind(TEMPLATE) if one.namespace == item.namespace)
            twins = [one for one in same if template_name(one) == template_name(item)]
        with suppress(KrmError, Unreadable):
            if twins:
                return self._authenticators(twins[0], self._before) != self._authenticators(item, self._now)
        return None

    def _authenticators(self, item: KubeObject, index: Index) -> list[object]:
        # A plan's copy of a file stands beside its source.
        files = (file for server in api_servers_in(item) for file in config_files(server, index)[:1])
        return [
            entry.get()
            for file in files
            for entry in file.document.each("jwt")
            if entry.get("issuer", "url") in written_issuers(file.item).get(self._step.name, ())
        ]


def consequence(server: APIServer, issuers: Iterable[str], index: Index, *, is_renamed: bool) -> str:
    done = f"the API server trusts {listed}" if (listed := listing(issuers)) else "the step's issuers are removed"
    mounts = server.settings.each("volumeMounts") if server.pod is not None else []
    if any(mount.get("subPath") and mount.get("mountPath") == server.flag(CONFIG_FLAG) for mount in mounts):
        return f"{done} once it is restarted: a file that is mounted with subPath is never refreshed"
    if server.pod is not None:
        return f"{done}; a new flag restarts it, and it reloads a changed file by itself"
    with suppress(Unreadable):
        if any(file.item is not server.item for file in config_files(server, index)):
            advice = "a changed Secret rolls no control plane, so roll it yourself"
            return f"{done} once its machines are replaced; {advice}"
    rolls = f"{done}; applying a change to this rolls the control plane: Cluster API replaces each of its machines"
    if server.item.kind != TEMPLATE:
        return rolls
    if is_renamed:
        return f"{rolls}, and a template cannot be changed, so it has a new name, in its ClusterClass too"
    return f"{rolls}, and a template cannot be changed, so give it a new name, or add its ClusterClass to the manifests"
