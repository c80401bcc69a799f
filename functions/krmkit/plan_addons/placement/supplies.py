"""The Secrets and ConfigMaps that follow a controller. Every Secret that it reads counts as a credential."""

import re

from krm_sdk import KrmError, KubeObject, Location, Results, View
from krmkit.kube.references import Reference, pod_references
from krmkit.kube.workloads import containers, pod_spec

from .controllers import Controller, kind_of_controller
from .home import Home
from .kubeconfig import volume
from .lookup import Lookup


class Supplies:
    """Gathers them for all the controllers of one addon."""

    def __init__(self, listed: list[str], lookup: Lookup, home: Home, at: Location, results: Results) -> None:
        self._listed = dict.fromkeys(listed)
        self._lookup, self._home, self._at, self._results = lookup, home, at, results
        self._copies: dict[KubeObject, KubeObject] = {}
        self._absent: set[str] = set()
        self._read: set[str] = set()
        self.credentials: list[KubeObject] = []
        self.credential_names = set(listed)
        self.consumed: list[KubeObject] = []

    @property
    def copies(self) -> list[KubeObject]:
        return list(self._copies.values())

    def provide(self, controller: Controller, deployment: KubeObject) -> None:
        """Copy what the Deployment's pod names, and give the pod the copies and its kubeconfig."""
        pod = deployment.at("spec", "template", "spec")
        self._inherit_from_account(controller, pod)
        for reference in list(pod_references(pod)):
            with self._results.collecting():
                reference.holder.set(reference.key, value=self._supply(reference, controller))
        pod.append("volumes", value=volume(deployment.name))
        self._offer_as_environment(controller, pod)

    def provide_unread(self, controllers: list[Controller]) -> None:
        """Listed credentials move even if no controller reads them."""
        for name in [name for name in self._listed if name not in self._read]:
            with self._results.collecting():
                secret = self._find_listed(name, controllers[0].item.namespace)
                if secret in self.credentials:
                    continue
                if secret is None:
                    problem = f"credential {name} is not a Secret in the list, and no controller reads it"
                    raise KrmError(f"{problem}; correct the name, or add the Secret", self._at)
                self._take(secret, name)
                problem = "this credential moves to the management cluster, but no controller reads it"
                self._results.warning(f"{problem}; mount it, or name its keys as environment variables", secret)

    def without_moved(self, staying: list[KubeObject]) -> list[KubeObject]:
        """What is not a credential stays too, if the node side uses it."""
        needed = {
            self._lookup.find(reference.kind, reference.name, item.namespace)
            for item in staying
            if (pod := item if item.kind == "ServiceAccount" else pod_spec(item)) is not None
            for reference in pod_references(pod)
        }.difference(self.credentials)
        return [item for item in staying if item not in self._copies or item in needed]

    def _supply(self, reference: Reference, controller: Controller) -> str:
        kind, name, namespace = reference.kind, reference.name, controller.item.namespace
        listed = kind == "Secret" and name in self._listed
        if listed:
            self._read.add(name)
        source = self._find_listed(name, namespace) if listed else self._lookup.find(kind, name, namespace)
        if kind == "Secret" and source is not None and source.name in self._listed:
            listed = True
        is_credential = listed or (kind == "Secret" and not reference.pulls_images)
        if is_credential:
            self.credential_names.add(name)
        if source is None:
            return self._expect(reference, controller, required=listed or not reference.holder.get_bool("optional"))
        if not is_credential:
            return self._copy(source).name
        if not listed and not self._lookup.is_selected(source):
            problem = f"it reads Secret {name}, which is outside addon {self._home.addon}"
            raise KrmError(f"{problem}; add {name} to the addon's credentials, so that it moves too", controller.item)
        return self._take(source, name).name

    def _expect(self, reference: Reference, controller: Controller, *, required: bool) -> str:
        """The name under which someone else must supply it."""
        name = self._home.name(reference.name, reference.kind, controller.item.namespace)
        if required and name not in self._absent:
            self._absent.add(name)
            problem = f"it reads {reference.kind} {reference.name}, which is not in the list"
            fix = f"add it, or create it as {name} in the cluster's namespace on the management cluster"
            self._results.warning(f"{problem}; {fix}", controller.item)
        return name

    def _find_listed(self, name: str, namespace: str) -> KubeObject | None:
        found = self._lookup.find("Secret", name, namespace)
        elsewhere = self._lookup.find_all("Secret", name)
        if found is None and len(elsewhere) > 1:
            places = ", ".join(str(secret.location) for secret in elsewhere)
            raise KrmError(f"credential {name} could be any of {places}; put the right one in {namespace}", self._at)
        return found or next(iter(elsewhere), None)

    def _take(self, secret: KubeObject, name: str) -> KubeObject:
        if secret not in self.credentials:
            self.credentials.append(secret)
            # One that is already beside the Cluster may serve its infrastructure provider too.
            if not self._lookup.is_selected(secret) and secret.namespace != self._home.namespace:
                self.consumed.append(secret)
        self.credential_names |= {name, secret.name}
        return self._copy(secret)

    def _copy(self, source: KubeObject) -> KubeObject:
        if source not in self._copies:
            self._copies[source] = self._home.adopt(source, self._home.name(source.name, source.kind, source.namespace))
        return self._copies[source]

    def _inherit_from_account(self, controller: Controller, pod: View) -> None:
        account = self._lookup.find("ServiceAccount", controller.account, controller.item.namespace)
        if account is None:
            return
        if not pod.each("imagePullSecrets") and account.each("imagePullSecrets"):
            pod.set("imagePullSecrets", value=account.at("imagePullSecrets"))
        for key in account.annotations:
            if re.search("role-arn|gcp-service-account|workload.identity", key):
                problem = "the moved controller no longer runs as this ServiceAccount, so it loses this cloud identity"
                where = account.at("metadata", "annotations", key)
                self._results.warning(f"{problem}; give it credentials in a Secret", where)

    def _offer_as_environment(self, controller: Controller, pod: View) -> None:
        """A cloud controller that names no Secret relied on its node's identity. Cloud SDKs read variables too."""
        if any(each.kind == "Secret" and not each.pulls_images for each in pod_references(controller.pod)):
            return
        for container in containers(pod):
            for name in self._listed if kind_of_controller(container) == "cloud-controller" else ():
                secret = self._find_listed(name, controller.item.namespace)
                keys = [] if secret is None else [*secret.keys("data"), *secret.keys("stringData")]
                if secret is not None and any(re.fullmatch("[A-Z][A-Z0-9_]*", key) for key in keys):
                    container.append("envFrom", value={"secretRef": {"name": self._take(secret, name).name}})
