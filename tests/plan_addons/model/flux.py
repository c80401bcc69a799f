"""Flux's two controllers. `kc:N` is a line of internal/controller/kustomization_controller.go."""

from collections import deque
from functools import cache

from cel_expr_python import cel

from tests.plan_addons.model.site import (
    KUBECONFIG,
    MINUTE,
    TICK,
    Repository,
    annotation,
    key_of,
    pause,
    pods,
    seconds,
)
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY

# kustomize-controller main.go:113 and :115; helm-controller has as many workers.
WORKERS, DEPENDENCY_RETRY = 4, 30
SYNC = load_objects((REPOSITORY / "integrations/flux/plan-sync.yaml").read_text())


@cache
def _compiled(expression):
    names = ("self", "dep", "metadata", "spec", "status")
    return cel.NewEnv(variables=dict.fromkeys(names, cel.Type.DYN)).compile(expression)


def evaluate(expression, **variables):
    """Google's CEL decides. None stands for an error."""
    value = _compiled(expression).eval(data=variables).value()
    return value if isinstance(value, bool) else None


def custom_health(check, obj):
    """pkg runtime/cel/status_evaluator.go: the object's fields are the variables, and `failed` comes first."""
    if obj.get("status", {}).get("observedGeneration") not in (None, obj["metadata"].get("generation")):
        return "inProgress"
    fields = {name: obj[name] for name in ("metadata", "spec", "status") if obj.get(name)}
    for state in ("inProgress", "failed", "current"):
        if state in check and (holds := evaluate(check[state], **fields)) is not False:
            return state if holds else "inProgress"
    return "inProgress"


class Controller:
    """A work queue. An object is queued when its spec or the source changes, and when it asked to be."""

    kind = ""

    def __init__(self, site):
        self.site, self._queue, self._busy, self._seen, self._due = site, deque(), set(), {}, {}
        site.actors += [self._watch(), *(self._work() for _ in range(WORKERS))]

    def trigger(self, live):
        return live.generation, live.deleting

    def _watch(self):
        while True:
            objects = [live for (kind, _), live in self.site.management.items() if kind == self.kind]
            self.site.random.shuffle(objects)
            for live in objects:
                if live in self._busy:
                    continue
                if self._seen.get(live) != self.trigger(live) or self._due[live] <= self.site.now:
                    self._busy.add(live)
                    self._queue.append(live)
            yield

    def _work(self):
        while True:
            while self._queue:
                live = self._queue.popleft()
                self._seen[live] = self.trigger(live)
                delay = yield from self.reconcile(live)
                self._due[live] = self.site.now + (delay or float("inf"))
                self._busy.remove(live)
            yield

    def target(self, spec):
        """The cluster that it applies to, or None while its kubeconfig is missing."""
        if "kubeConfig" not in spec:
            return self.site.management
        return self.site.workload if KUBECONFIG in self.site.management else None


class Flux(Controller):
    """kustomize-controller, set up by integrations/flux/plan-sync.yaml."""

    kind = "Kustomization"

    def __init__(self, site, *, minor=7, lockdown=False):
        super().__init__(site)
        self.repository, self.minor, self.lockdown = Repository(), minor, lockdown
        self.helm, self.suspended = HelmController(site, minor), set()
        for obj in SYNC:
            site.apply(site.management, obj, "user")

    def commit(self, folders):
        self.repository.commit(folders)

    def trigger(self, live):
        return live.generation, live.deleting, self.repository.revision

    def is_idle(self):
        return all(self._is_ready(live) for key, live in self.site.management.items() if key[0] == self.kind)

    def reconcile(self, live):
        spec, name, generation = live.spec, live.obj["metadata"]["name"], live.generation
        if live.deleting:
            return self._finalize(live, name)
        if name in self.suspended:
            return None
        retry = seconds(spec.get("retryInterval", spec["interval"]))
        live.status["conditions"] = [{"type": "Ready", "status": "False"}]
        if not self._has_source(live):
            return retry
        # kc:263: waiting for a dependency holds no worker.
        if not all(self._is_met(need, live) for need in spec.get("dependsOn", [])):
            return DEPENDENCY_RETRY
        revision, store = self.repository.revision, self.target(spec)
        objects = self.repository.build(spec["path"], spec.get("patches", []))
        # pkg runtime/client/impersonator.go:173: under lockdown it acts as `default`, which may do nothing.
        is_denied = self.lockdown and "serviceAccountName" not in spec and live.owner != "user"
        if objects is None or store is None or is_denied or any(map(self._is_too_new, objects)):
            return retry
        # Fetching, building and applying take time, and the parent has the most to do.
        yield from pause(self.site.random.choice([0, 0, MINUTE if live.owner == "user" else 0]))
        for obj in objects:
            self.site.apply(store, obj, name)
        stale = set(live.status.get("keys", ())) - set(map(key_of, objects))
        live.status["keys"] = list(map(key_of, objects))
        live.status["inventory"] = {"entries": [{"id": _inventory_id(obj)} for obj in objects]}
        if spec["prune"]:
            self._prune(store, stale, name)
        if not (yield from self._await_health(spec, store, objects)):
            return retry
        live.status |= {"observedGeneration": generation, "lastAppliedRevision": revision}
        live.status["conditions"] = [{"type": "Ready", "status": "True"}]
        # kc:309: it applies again at each interval, which brings back what was deleted.
        return seconds(spec["interval"])

    def _has_source(self, live):
        """kc getSource: in the Kustomization's own namespace by default, and under lockdown in no other."""
        own, reference = live.obj["metadata"]["namespace"], live.spec["sourceRef"]
        source = self.site.management.get((reference["kind"], reference["name"]))
        found = source and source.obj["metadata"]["namespace"]
        return found == reference.get("namespace", own) and (found == own or not self.lockdown)

    def _is_too_new(self, obj):
        """The CRDs have readyExpr from kustomize-controller v1.7.0, and strategies from helm-controller v1.4.0."""
        return self.minor < 7 and any(word in str(obj.get("spec")) for word in ("readyExpr", "RetryOnFailure"))

    def _is_met(self, need, live):
        other = self.site.management.get((self.kind, need["name"]))
        # kc:585: readyExpr replaces the built-in check.
        if other and "readyExpr" in need:
            return evaluate(need["readyExpr"], self=_for_cel(live), dep=_for_cel(other))
        return other and self._is_ready(other)

    def _is_ready(self, live):
        """kc checkDependencies: ready at its generation, and at the source's revision."""
        seen = live.status.get("observedGeneration"), live.status.get("lastAppliedRevision")
        return seen == (live.generation, self.repository.revision) and live.status["conditions"][0]["status"] == "True"

    def _await_health(self, spec, store, objects):
        """kc:1061 holds the worker until the timeout, at least 30 s; pkg ssa/manager_wait.go:148 ends on a failure."""
        watched = [(check["kind"], check["name"]) for check in spec.get("healthChecks", [])]
        watched = list(map(key_of, objects)) if spec.get("wait") else watched
        checks = {check["kind"]: check for check in spec.get("healthCheckExprs", [])}
        for _ in range(max(seconds(spec.get("timeout", "9m30s")), 30) // TICK):
            states = {self._health(store.get(key), checks.get(key[0])) for key in watched}
            if states <= {"current"} or "failed" in states:
                return "failed" not in states
            yield
        return False

    def _health(self, live, check):
        if live and check:
            return custom_health(check, live.as_stored())
        if live and live.obj["kind"] == "HelmRelease":
            return "current" if live.status.get("ready") == live.generation else "inProgress"
        return "current" if live and self.site.is_healthy(live) else "inProgress"

    def _prune(self, store, keys, name):
        """kc:1401: in the background, only what still bears its labels, and not what has opted out."""
        for key in sorted(keys):
            live = store.get(key)
            if live and live.owner == name and annotation(live.obj, "kustomize.toolkit.fluxcd.io/prune") != "disabled":
                self.site.delete(store, key)

    def _finalize(self, live, name):
        """kc finalizerShouldDeleteResources, and finalize, which ignores dependsOn and retries without a client."""
        policy = live.spec.get("deletionPolicy", "MirrorPrune")
        deletes = live.spec["prune"] if policy == "MirrorPrune" else policy != "Orphan"
        if deletes and name not in self.suspended and live.status.get("keys"):
            if (store := self.target(live.spec)) is None:
                return MINUTE
            self._prune(store, live.status["keys"], name)
        del self.site.management[self.kind, name]
        return None


def _inventory_id(obj):
    group = obj["apiVersion"].rpartition("/")[0]
    return "_".join([obj["metadata"].get("namespace", ""), obj["metadata"]["name"], group, obj["kind"]])


def _for_cel(live):
    status = {"observedGeneration": -1} | {key: value for key, value in live.status.items() if key != "keys"}
    return live.as_stored() | {"status": status}


class HelmController(Controller):
    """hc internal/reconcile/atomic_release.go, actionForState."""

    kind = "HelmRelease"

    def __init__(self, site, minor):
        super().__init__(site)
        self.minor, self.installed = minor, set()

    def reconcile(self, live):
        spec, generation, store = live.spec, live.generation, self.target(live.spec)
        name = spec["releaseName"]
        if live.deleting:
            # hc internal/controller/helmrelease_controller.go, reconcileReleaseDeletion: no kubeconfig, no uninstall.
            if store is not None:
                self._uninstall(store, name)
            del self.site.management[key_of(live.obj)]
            return None
        if store is None:
            return 30
        if live.status.get("ready") == generation:
            return seconds(spec["interval"])
        action = "upgrade" if name in self.installed else "install"
        # hc internal/action/install.go:91: an install adopts the objects that are there.
        self.site.apply(store, pods(name, spec["chart"]["spec"]["version"]), "helm")
        for _ in range(seconds(spec.get("timeout", "5m")) // TICK):
            if self.site.is_healthy(store["ConfigMap", name]):
                self.installed.add(name)
                live.status["ready"] = generation
                return seconds(spec["interval"])
            yield
        settings = spec.get(action, {})
        strategy = settings.get("strategy", {})
        if strategy.get("name") == "RetryOnFailure":
            return seconds(strategy.get("retryInterval", "5m"))
        # atomic_release.go:511: with no retries left it stalls until its spec changes. Otherwise it undoes the try.
        if settings.get("remediation", {}).get("retries", 0) == 0:
            return None
        assert action == "install", "rollbacks are not modelled"
        self._uninstall(store, name)
        yield from pause(TICK)
        return TICK

    def _uninstall(self, store, name):
        self.installed.discard(name)
        self.site.delete(store, ("ConfigMap", name))
