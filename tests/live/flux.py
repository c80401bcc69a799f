"""One test's namespace and git repository, on a cluster where Flux runs."""

import secrets

import pytest

from tests.live import origin
from tests.plan_addons.harness import make
from tests.rigs.processes import wait_until

KUSTOMIZE, SOURCE = "kustomize.toolkit.fluxcd.io/v1", "source.toolkit.fluxcd.io/v1"


def condition(obj, kind="Ready"):
    return next((one for one in obj.get("status", {}).get("conditions", []) if one["type"] == kind), {})


def listed(server, api_version, kind, namespace):
    collection = server.path(make(api_version, kind, "-", namespace)).rpartition("/")[0]
    items = server.request("GET", collection).expect_success(kind)["items"]
    return [item | {"apiVersion": api_version, "kind": kind} for item in items]


def patch(server, obj, body, subresource=""):
    server.request("PATCH", f"{server.path(obj)}{subresource}", body).expect_success(obj["kind"])


class Tenant:
    def __init__(self, server, served, url, key):
        self.server, self.key, self.namespace = server, key, f"t{secrets.token_hex(3)}"
        self.folder, self.url, self.revision = served / self.namespace, f"{url}/{self.namespace}", None
        self.folder.mkdir()
        server.apply(make("v1", "Namespace", self.namespace))
        server.apply(make("v1", "Secret", "sops-age", self.namespace, stringData={"age.agekey": key.identity}))

    def source(self, name="fleet"):
        spec = {"url": self.url, "ref": {"branch": "main"}, "interval": "10m"}
        return make(SOURCE, "GitRepository", name, self.namespace, spec=spec)

    def unit(self, name, path, **spec):
        spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "fleet"}} | spec
        return make(KUSTOMIZE, "Kustomization", name, self.namespace, spec={"interval": "10m", "prune": True} | spec)

    def get(self, kind, name, api_version="v1"):
        return self.server.get(make(api_version, kind, name, self.namespace))

    def units(self):
        return {one["metadata"]["name"]: one for one in listed(self.server, KUSTOMIZE, "Kustomization", self.namespace)}

    def push(self):
        """Commit the folder, and wait until source-controller has it."""
        self.revision = origin.commit(self.folder)
        source = self.get("GitRepository", "fleet", SOURCE) or self.server.apply(self.source())
        self._request(source)

        def fetched():
            return self.server.get(source)["status"].get("artifact", {}).get("revision") == self.revision

        self.wait(fetched, "the commit to be fetched")

    def attempt(self, name):
        """Have Flux reconcile a Kustomization, as `flux reconcile` does, and return its Ready condition after that."""
        unit = self.wait(lambda: self.units().get(name), f"{name} to exist")
        token = self._request(unit)

        def handled():
            now = self.server.get(unit)
            is_done = now["status"].get("lastHandledReconcileAt") == token and condition(now).get("status") != "Unknown"
            return is_done and condition(now)

        return self.wait(handled, f"{name} to be reconciled")

    def is_applied(self, *names):
        """Whether these Kustomizations, or else all, are ready with their spec and the last commit."""
        units = self.units()
        return all(
            name in units
            and units[name]["status"].get("lastAppliedRevision") == self.revision
            and units[name]["status"]["observedGeneration"] == units[name]["metadata"]["generation"]
            and condition(units[name]).get("status") == "True"
            for name in names or units
        )

    def wait(self, holds, what):
        """As `wait_until`, but a failure lists what each Kustomization says."""
        __tracebackhide__ = True
        try:
            return wait_until(holds, what, pause=0.5)
        except TimeoutError:
            said = [f"{name}: {condition(unit).get('message')}" for name, unit in self.units().items()]
        pytest.fail("\n".join([f"waited in vain for {what}", *said]))

    def suspend(self, *names):
        for name in names:
            patch(self.server, make(KUSTOMIZE, "Kustomization", name, self.namespace), {"spec": {"suspend": True}})

    def _request(self, obj):
        token = secrets.token_hex(4)
        patch(self.server, obj, {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": token}}})
        return token
