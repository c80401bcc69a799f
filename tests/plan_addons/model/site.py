"""A model of a management cluster, its garbage collector, Cluster API, and the workload cluster c1.

The models in this folder take each rule from the controller's source, and cite its place at these commits:

    capi    kubernetes-sigs/cluster-api                        ae7ff047, or the tag that is named
    caaph   kubernetes-sigs/cluster-api-addon-provider-helm    8c58141
    kc      fluxcd/kustomize-controller                        186fb3b
    hc      fluxcd/helm-controller                             0f61a86
    pkg     fluxcd/pkg                                         e2cfd1a2
    argo    argoproj/argo-cd                                   37ee0097

tests/live runs the main paths on Flux and Cluster API themselves. The models add Argo CD, HelmChartProxies, older
releases, slow rollouts and many orders of events.

They read only the rendered objects. Time passes in ticks, and in each the controllers move in a random order.
A ConfigMap with `data.release` stands for an addon's pods. `Site.harm` records what must never happen.
"""

import re
from dataclasses import dataclass, field
from random import Random

TICK, MINUTE, HOUR = 15, 60, 3600
CLUSTER, KUBECONFIG = ("Cluster", "c1"), ("Secret", "c1-kubeconfig")


@dataclass(eq=False)
class Live:
    obj: dict
    # The unit that applied it last, as Flux's owner labels and Argo CD's tracking annotation record it.
    owner: object
    generation: int = 1
    status: dict = field(default_factory=dict)
    # None, "background" or "foreground".
    deleting: str | None = None
    rolled_out_for: int = 0

    @property
    def spec(self):
        return self.obj.get("spec", {})

    def as_stored(self):
        metadata = self.obj["metadata"] | {"generation": self.generation}
        return self.obj | {"metadata": metadata, "status": self.status}


def key_of(obj):
    return obj["kind"], obj["metadata"]["name"]


def annotation(obj, key, default=""):
    return obj["metadata"].get("annotations", {}).get(key, default)


def seconds(duration):
    return sum(int(n) * {"h": HOUR, "m": MINUTE, "s": 1}[unit] for n, unit in re.findall(r"(\d+)([hms])", duration))


def release_of(obj):
    return obj.get("data", {}).get("release")


def pods(name, release):
    return {"kind": "ConfigMap", "metadata": {"name": name}, "data": {"release": release}}


def pause(duration):
    for _ in range(duration // TICK):
        yield


class Site:
    """No addon but `cni` becomes healthy until that one has. `slow` gives an addon's rollout time."""

    def __init__(self, seed=0, *, cni=None, slow=None, capi=14, kubelet_suffix="", upgrade_time=6 * MINUTE):
        self.random, self.now = Random(seed), 0
        self.cni, self.slow = cni, slow or {}
        self.capi, self.kubelet_suffix, self.upgrade_time = capi, kubelet_suffix, upgrade_time
        self.management, self.workload = {}, None
        self.running, self.has_network, self.clusters_created = [], False, 0
        self.harm, self.deleted = [], []
        self.declare([], {}, None)
        # Generators that do a tick's work for each `next`.
        self.actors = [self._cluster_api(), self._kubelets()]

    def declare(self, addons, releases, version):
        """What the user asked for, against which each change is judged."""
        self.addons = {addon["name"]: addon for addon in addons}
        self.releases, self.version = releases, version

    def run(self, limit, until=lambda: False):
        """Whether `until` came true in time."""
        for _ in range(limit // TICK):
            self.now += TICK
            self.random.shuffle(self.actors)
            for actor in self.actors:
                next(actor)
            if until():
                return True
        return False

    def has_arrived(self):
        return self.running == [self.version] and all(map(self.is_done, self.releases))

    def is_done(self, name):
        live = (self.workload or {}).get(("ConfigMap", name))
        return bool(live) and release_of(live.obj) == self.releases.get(name) and self.is_healthy(live)

    def is_healthy(self, live):
        return not release_of(live.obj) or live.rolled_out_for >= self.slow.get(live.obj["metadata"]["name"], 45)

    def apply(self, store, obj, owner):
        live = store.get(key_of(obj))
        if release_of(obj) and (not live or release_of(live.obj) != release_of(obj)):
            self._judge_addon(obj["metadata"]["name"], store)
            if live:
                live.rolled_out_for = 0
        if not live:
            store[key_of(obj)] = Live(obj, owner)
            return
        if _version_in(live.obj) != _version_in(obj):
            self._judge_upgrade()
        live.generation += live.spec != obj.get("spec", {})
        live.obj, live.owner = obj, owner

    def delete(self, store, key, propagation="background"):
        """Those with a controller's finalizer stay until it lets go."""
        live = store.get(key)
        if not live or live.deleting:
            return
        if store is self.management and key[0] in ("Cluster", "Kustomization", "HelmRelease", "Application"):
            live.deleting = propagation
            return
        del store[key]
        self.deleted.append(key[1])
        addon = self.addons.get(key[1], {})
        if release_of(live.obj) and addon.get("state") != "absent" and addon.get("onDelete") != "before":
            self.harm.append(f"{key[1]} was deleted from a live cluster")
        if key == ("Secret", "cloud-identity") and CLUSTER in self.management:
            self.harm.append("the cloud identity was deleted before the cluster")

    def _judge_addon(self, name, store):
        addon = self.addons.get(name, {})
        late = [other for other in addon.get("dependsOn", []) if not self.is_done(other)]
        if addon.get("upgrade") == "after" and self.running != [self.version]:
            late.append("the control plane")
        if addon.get("upgrade") == "during" and self.running != [self.version]:
            late += self._unfinished_first()
        self.harm += [f"{name} did not wait for {other}" for other in late]
        if store is self.management:
            self.harm.append(f"{name} was applied to the management cluster")

    def _judge_upgrade(self):
        self.harm += [f"the control plane did not wait for {name}" for name in self._unfinished_first()]

    def _unfinished_first(self):
        return [n for n, addon in self.addons.items() if addon.get("upgrade") == "before" and not self.is_done(n)]

    def _kubelets(self):
        while True:
            for (_, name), live in (self.workload or {}).items():
                if (self.has_network or self.cni in (None, name)) and self.random.random() < 0.9:
                    live.rolled_out_for += TICK
                    self.has_network |= name == self.cni and self.is_healthy(live)
            yield

    def _wanted_version(self):
        return next(filter(None, (_version_in(live.obj) for live in self.management.values())), None)

    def _cluster_api(self):
        while True:
            cluster = self.management.get(CLUSTER)
            if cluster and cluster.deleting:
                yield from self._delete_cluster(cluster)
            elif cluster and not self.running:
                self._report(cluster)
                yield from pause(2 * MINUTE)
                self.running, self.workload = [self._wanted_version()], {}
                self.clusters_created += 1
                self.apply(self.management, {"kind": "Secret", "metadata": {"name": KUBECONFIG[1]}}, "capi")
            elif cluster and self.running != [wanted := self._wanted_version()]:
                # The old machines serve alone until the first new one has joined.
                for running in (self.running, [*self.running, wanted]):
                    self.running = running
                    self._report(cluster)
                    yield from pause(self.upgrade_time // 2)
                self.running = [wanted]
            elif cluster:
                self._report(cluster)
            yield

    def _delete_cluster(self, cluster):
        # capi core/reconcilers/cluster/cluster_controller.go:332 deletes workers, then the control plane, then the
        # infrastructure. In the foreground the garbage collector takes all at once: see test_real_server.py.
        if cluster.deleting == "foreground":
            self.harm.append("the network was torn down under live machines")
        yield from pause(5 * MINUTE)
        self.running, self.workload, self.has_network = [], None, False
        for key in [key for key in self.management if key in (CLUSTER, KUBECONFIG) or "ControlPlane" in key[0]]:
            del self.management[key]
        self.deleted.append("the cluster")

    def _report(self, cluster):
        is_stable = self.running == [self._wanted_version()]
        # capi v1.12.0 internal/controllers/topology/cluster/conditions.go: TopologyReconciled is False for the whole
        # of an upgrade. At v1.11.0 it is False while a worker group waits for the control plane.
        has_workers = bool(cluster.spec.get("topology", {}).get("workers"))
        states = {"ControlPlaneInitialized": bool(self.running)}
        if "topology" in cluster.spec:
            states["TopologyReconciled"] = is_stable or (self.capi == 11 and not has_workers)
        conditions = [
            {"type": kind, "status": str(state), "observedGeneration": cluster.generation}
            for kind, state in states.items()
        ]
        counts = {"replicas": 3, "desiredReplicas": 3, "upToDateReplicas": 3 * is_stable} if self.running else {}
        # capi internal/util/version/version.go:91 reports the kubelets' versions, and came in 1.14.
        versions = [{"version": version + self.kubelet_suffix} for version in self.running]
        listed = {"versions": versions} if self.capi >= 14 and versions else {}
        cluster.status = {"observedGeneration": cluster.generation, "conditions": conditions}
        cluster.status["controlPlane"] = counts | listed
        for (kind, _), live in self.management.items():
            if kind == "KubeadmControlPlane" and self.running:
                # capi v1.11.0 controlplane/kubeadm/internal/controllers/status.go:130: the machines' lowest version.
                lowest = versions[0]["version"] if listed else self.running[0]
                live.status = {"observedGeneration": live.generation, "version": lowest} | listed


def _version_in(obj):
    spec = obj.get("spec", {})
    return spec.get("version") if obj["kind"] == "KubeadmControlPlane" else spec.get("topology", {}).get("version")


class Repository:
    """The rendered folders at the newest commit."""

    ROOT = "rendered/c1/"

    def __init__(self):
        self.folders, self.revision = {}, 0

    def commit(self, folders):
        self.folders, self.revision = folders, self.revision + 1

    def build(self, path, patches):
        """The objects, or None if the folder is missing or a patch's test does not hold, as kustomize has it."""
        objects = self.folders.get(path.removeprefix("./").removeprefix(self.ROOT))
        digests = {annotation(obj, "krmkit.dev/lock", None) for obj in objects or []} - {None}
        tests = {patch["patch"].split("value:")[1].strip() for patch in patches}
        return None if tests and digests - tests else objects
