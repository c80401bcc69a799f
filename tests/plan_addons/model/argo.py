"""Argo CD's application controller. `sync:N` is a line of gitops-engine/pkg/sync/sync_context.go."""

import json
from functools import cache
from itertools import groupby

from tests.plan_addons.model.site import KUBECONFIG, MINUTE, Repository, annotation, key_of, pause, pods
from tests.rigs.tools import require, run

FINALIZER = "resources-finalizer.argocd.argoproj.io"
OPTIONS = "argocd.argoproj.io/sync-options"
PARENT = {
    "kind": "Application",
    "metadata": {"name": "c1", "finalizers": [FINALIZER]},
    "spec": {
        "source": {"path": "rendered/c1/management"},
        "destination": {"server": "https://kubernetes.default.svc"},
        "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
    },
}


def _literal(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{json.dumps(key)}] = {_literal(inner)}" for key, inner in value.items()) + "}"
    return "{" + ", ".join(map(_literal, value)) + "}" if isinstance(value, list) else json.dumps(value)


@cache
def _run_lua(script, obj):
    # Argo CD opens no string library for these scripts.
    program = f"obj = {obj}\nstring = nil\ngetmetatable('').__index = nil\nprint((function()\n{script}\nend)().status)"
    return run(require("lua"), "-", stdin=program).stdout.strip()


def scripted_health(script, obj):
    """A real Lua 5.1, as Argo CD embeds, decides."""
    return _run_lua(script, _literal(obj))


def wave_of(obj):
    return int(annotation(obj, "argocd.argoproj.io/sync-wave", 0))


class Argo:
    """A parent Application applies `management`, and argocd-cm has the health checks of the folder `argocd`."""

    def __init__(self, site):
        self.site, self.repository, self._operations = site, Repository(), {}
        self.scripts = {}
        site.apply(site.management, PARENT, "user")
        site.actors.append(self._control())

    def commit(self, folders):
        self.repository.commit(folders)
        for settings in folders.get("argocd", []):
            self.scripts = {key.rpartition("_")[2]: script for key, script in settings["data"].items()}

    def is_idle(self):
        parent = self.site.management[key_of(PARENT)]
        return parent not in self._operations and parent.status.get("revision") == self.repository.revision

    def _control(self):
        while True:
            applications = [live for (kind, _), live in self.site.management.items() if kind == "Application"]
            self.site.random.shuffle(applications)
            for live in applications:
                # Each is refreshed on its own clock, so its status is often stale.
                if self.site.random.random() < 0.6:
                    self._reconcile(live)
            yield

    def _reconcile(self, live):
        if live.deleting:
            # controller/appcontroller.go:2540: no automated sync once it is being deleted.
            self._finalize(live)
            return
        is_synced = self._compare(live)
        if live in self._operations:
            if next(self._operations[live], "over") == "over":
                del self._operations[live]
        elif is_synced is False and self._may_sync(live):
            self._operations[live] = self._sync(live, self._desired(live))

    def _may_sync(self, live):
        """controller/appcontroller.go:2593: once for a revision, or again to heal; :2631: not to prune everything."""
        automated = live.spec["syncPolicy"].get("automated")
        is_new = live.status.get("attempted") != (self.repository.revision, live.spec["source"])
        if automated is None or not (self._desired(live) or automated.get("allowEmpty")):
            return False
        return is_new or (automated.get("selfHeal") and not live.status.get("failed"))

    def _store(self, live):
        return self.site.management if "server" in live.spec["destination"] else self.site.workload

    def _desired(self, live):
        source = live.spec["source"]
        if "chart" in source:
            return [pods(source["helm"]["releaseName"], source["targetRevision"])]
        objects = self.repository.build(source["path"], source.get("kustomize", {}).get("patches", []))
        if objects and "plugin" in source:
            # test_encrypted.py runs the plugin itself.
            objects = [obj for obj in objects if obj["kind"] != "DecryptSops"]
            return [{key: value for key, value in obj.items() if key != "sops"} for obj in objects]
        return objects

    def _owned(self, live):
        name = live.obj["metadata"]["name"]
        return [other for other in (self._store(live) or {}).values() if other.owner == name]

    def _extra(self, live, desired):
        keys = set(map(key_of, desired))
        owned = [other.obj for other in self._owned(live) if key_of(other.obj) not in keys]
        return [obj for obj in owned if "Prune=false" not in annotation(obj, OPTIONS)]

    def _compare(self, live):
        """Whether it is in sync. None if that cannot be known."""
        desired, store = self._desired(live), self._store(live)
        if desired is None or store is None:
            live.status["sync"] = {"status": "Unknown"}
            return None
        found = [store.get(key_of(obj)) for obj in desired]
        is_synced = [other and other.obj for other in found] == desired and not self._extra(live, desired)
        # controller/health.go:47: the annotation counts here, and not in a sync's waves.
        judged = [o for o in found if o and not annotation(o.obj, "argocd.argoproj.io/ignore-healthcheck")]
        is_healthy = live.owner == "user" or all(self._health(other) == "Healthy" for other in judged)
        live.status["sync"] = {"status": "Synced" if is_synced else "OutOfSync"}
        live.status["sync"]["comparedTo"] = {"source": live.spec["source"]}
        live.status["health"] = {"status": "Healthy" if is_healthy else "Progressing"}
        live.status["revision"] = is_synced and self.repository.revision
        return is_synced

    def _health(self, live):
        kind = live.obj["kind"]
        if kind == "Application":
            # Only what the script may read, so that few runs of Lua are needed.
            sync = live.status.get("sync", {})
            compared = {"source": {"path": str(sync.get("comparedTo") == {"source": live.spec["source"]})}}
            status = {"sync": sync | {"comparedTo": compared}, "health": live.status.get("health", {})}
            ours = {key: text for key, text in live.obj["metadata"]["annotations"].items() if key.endswith("/await")}
            reduced = {"metadata": {"annotations": ours}, "spec": {"source": {"path": "True"}}, "status": status}
            return scripted_health(self.scripts[kind], reduced)
        if kind in self.scripts:
            stored = live.as_stored()
            ours = {key: text for key, text in stored["metadata"]["annotations"].items() if key.endswith("/await")}
            stored["metadata"]["annotations"] = ours
            return scripted_health(self.scripts[kind], stored)
        # resource_customizations/{addons.cluster.x-k8s.io/ClusterResourceSet,external-secrets.io/ExternalSecret}
        if kind == "ClusterResourceSet" or (kind == "ExternalSecret" and KUBECONFIG[1] in str(live.spec)):
            return "Healthy" if KUBECONFIG in self.site.management else "Progressing"
        return "Healthy" if self.site.is_healthy(live) else "Progressing"

    def _sync(self, live, desired):
        name = live.obj["metadata"]["name"]
        # sync:527: a dry run of everything comes first, and the API server knows no field `sops`.
        live.status["attempted"] = self.repository.revision, live.spec["source"]
        live.status["failed"] = any("sops" in obj for obj in desired)
        if live.status["failed"]:
            return
        # sync:1517 and controller/sync.go:286: pruning is in the foreground by default.
        options = live.spec["syncPolicy"].get("syncOptions", [])
        propagation = "background" if "PrunePropagationPolicy=background" in options else "foreground"
        waves = [list(wave) for _, wave in groupby(sorted(desired, key=wave_of), wave_of)]
        for obj in self._extra(live, desired) if live.spec["syncPolicy"]["automated"].get("prune") else ():
            self.site.delete(self._store(live), key_of(obj), propagation)
        for wave in waves:
            if (store := self._store(live)) is None:
                return
            for obj in wave:
                self.site.apply(store, obj, name)
            # sync:573: with several waves, each must be healthy before the next, and there is no timeout.
            while len(waves) > 1 and any(self._health(store[key_of(obj)]) != "Healthy" for obj in wave):
                yield
        yield from pause(MINUTE // 4)

    def _finalize(self, live):
        """controller/appcontroller.go:1378, and controller/sort_delete.go: the last wave first, one at a time."""
        finalizers = live.obj["metadata"].get("finalizers", [])
        owned = self._owned(live) if any(name.startswith(FINALIZER) for name in finalizers) else []
        owned = [other for other in owned if "Delete=false" not in annotation(other.obj, OPTIONS)]
        if not owned:
            del self.site.management[key_of(live.obj)]
        elif not any(other.deleting for other in owned):
            last = max(wave_of(other.obj) for other in owned)
            propagation = "background" if f"{FINALIZER}/background" in finalizers else "foreground"
            for other in owned:
                if wave_of(other.obj) == last:
                    self.site.delete(self._store(live), key_of(other.obj), propagation)
