"""Cluster API's ClusterResourceSets and HelmChartProxies, which a Flux Kustomization applies with pruning."""

import base64

import yaml

from tests.plan_addons.model.flux import Flux
from tests.plan_addons.model.site import CLUSTER, key_of, pods

_RELEASE_IDENTITY = ("repoURL", "chartName", "releaseName", "namespace")


def held_by(holder):
    texts = [text for _, text in sorted(holder["data"].items())]
    texts = [base64.b64decode(text).decode() for text in texts] if holder["kind"] == "Secret" else texts
    return [obj for text in texts for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]


class ClusterApi:
    def __init__(self, site):
        self.site, self._applier = site, Flux(site)
        self._applied, self._releases = {}, {}
        site.actors.append(self._control())

    def commit(self, folders):
        self._applier.commit({"management": folders[""]})

    def is_idle(self):
        return self._applier.is_idle()

    def _control(self):
        while True:
            if self.site.workload is not None:
                for live in self._selecting("ClusterResourceSet"):
                    self._apply_set(live)
                self._apply_charts({key_of(live.obj): live.spec for live in self._selecting("HelmChartProxy")})
            yield

    def _selecting(self, kind):
        # Cluster API labels a Cluster with a topology by itself.
        labels = {"cluster.x-k8s.io/cluster-name": "c1"} | self.site.management[CLUSTER].obj["metadata"].get(
            "labels", {}
        )
        for live in [live for key, live in self.site.management.items() if key[0] == kind]:
            selector = live.spec["clusterSelector"]
            terms = selector.get("matchExpressions", [])
            if selector.get("matchLabels", {}).items() <= labels.items() and all(
                (term["key"] in labels) == (term["operator"] == "Exists") for term in terms
            ):
                yield live

    def _apply_set(self, live):
        """capi core/reconcilers/clusterresourceset/clusterresourceset_scope.go. Nothing is ever deleted."""
        is_once = live.spec["strategy"] == "ApplyOnce"
        for reference in live.spec["resources"]:
            holder = self.site.management[reference["kind"], reference["name"]].obj
            binding = key_of(live.obj), key_of(holder)
            # needsApply: a holder that is new to this set or, under Reconcile, has changed.
            if binding in self._applied and (is_once or self._applied[binding] == holder["data"]):
                continue
            self._applied[binding] = holder["data"]
            for obj in held_by(holder):
                if key_of(obj) in self.site.workload and is_once:
                    continue
                # :137 patches every object of the holder, and nulls what the server or a controller filled in.
                if key_of(obj) in self.site.workload and obj["kind"] == "Job":
                    self.site.harm.append(f"the patch of the Job {obj['metadata']['name']} fails for ever")
                if key_of(obj) in self.site.workload and obj["kind"].endswith("WebhookConfiguration"):
                    self.site.harm.append(f"the caBundle of {obj['metadata']['name']} was erased")
                self.site.apply(self.site.workload, obj, "crs")

    def _apply_charts(self, proxies):
        """caaph controllers/helmchartproxy/helmchartproxy_controller_phases.go:39 and :301."""
        for key, old in list(self._releases.items()):
            if key not in proxies or any(proxies[key][name] != old[name] for name in _RELEASE_IDENTITY):
                self.site.delete(self.site.workload, ("ConfigMap", self._releases.pop(key)["releaseName"]))
        for key, spec in proxies.items():
            # caaph api/v1alpha1/helmchartproxy_webhook.go:132
            if not spec["repoURL"].startswith(("https://", "oci://")):
                self.site.harm.append(f"the webhook refuses {spec['repoURL']}")
                continue
            self._releases[key] = spec
            self.site.apply(self.site.workload, pods(spec["releaseName"], spec["version"]), "caaph")
