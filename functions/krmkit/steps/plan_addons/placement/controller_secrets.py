"""The Secrets and ConfigMaps that follow a controller. Every Secret that it reads counts as a credential."""

import re

from krm_sdk import KrmError, KubeObject, Location, Results, View
from krmkit.kube.data_keys import keys_of
from krmkit.kube.references import PodReference, pod_references
from krmkit.kube.workloads import containers, pod_spec

from .addon_objects import AddonObjects
from .controllers import Controller, kind_of_controller
from .kubeconfig import volume
from .management_names import ManagementNames


class ControllerSecrets:
    """Copies the Secrets and ConfigMaps of all the controllers of one addon."""

    def __init__(
        self, listed: list[str], objects: AddonObjects, naming: ManagementNames, at: Location, results: Results
    ) -> None:
        self._listed = dict.fromkeys(listed)
        self._objects, self._naming, self._at, self._results = objects, naming, at, results
        # Each original with its copy.
        self.copies: dict[KubeObject, KubeObject] = {}
        self._absent: set[str] = set()
        self._read: set[str] = set()
        self.credentials: list[KubeObject] = []
        self.credential_names = set(listed)
        self.consumed: list[KubeObject] = []

    def copy_for(self, controller: Controller, deployment: KubeObject) -> None:
        """Copy what the Deployment's pod names, and give the pod the copies and its kubeconfig."""
        pod = deployment.at("spec", "template", "spec")
        self._inherit_from_account(controller, pod)
        for reference in list(pod_references(pod)):
            with self._results.collecting():
                reference.holder.set(reference.key, value=self._copy_referenced(reference, controller))
        pod.append("volumes", value=volume(deployment.name))
        self._offer_as_environment(controller, pod)

    def move_unread(self, controllers: list[Controller]) -> None:
        """Move the listed credentials that no controller reads, with a warning."""
        for name in [name for name in self._listed if name not in self._read]:
            with self._results.collecting():
                secret = self._find_listed(name, controllers[0].item.namespace)
                if secret in self.credentials:
                    continue
                if secret is None:
                    problem = f"credential {name} is not a Secret in the list, and no controller reads it"
                    raise KrmError(problem, self._at, advice="correct the name, or add the Secret")
                self._move_credential(secret, name)
                problem = "this credential moves to the management cluster, but no controller reads it"
                self._results.warning(f"{problem}; mount it, or name its keys as environment variables", secret)

    def without_moved(self, staying: list[KubeObject]) -> list[KubeObject]:
        """Drop what was copied, unless it is no credential and the node side uses it."""
        needed = {
            self._objects.find(reference.kind, reference.name, item.namespace)
            for item in staying
            if (pod := item if item.kind == "ServiceAccount" else pod_spec(item)) is not None
            for reference in pod_references(pod)
        }.difference(self.credentials)
        return [item for item in staying if item not in self.copies or item in needed]

    def _copy_referenced(self, reference: PodReference, controller: Controller) -> str:
        kind, name, namespace = reference.kind, reference.name, controller.item.namespace
        listed = kind == "Secret" and name in self._listed
        if listed:
            self._read.add(name)
        source = self._find_listed(name, namespace) if listed else self._objects.find(kind, name, namespace)
        if kind == "Secret" and source is not None and source.name in self._listed:
            listed = True
        is_credential = listed or (kind == "Secret" and not reference.pulls_images)
        if is_credential:
            self.credential_names.add(name)
        if source is None:
            required = listed or not reference.holder.get_bool("optional")
            return self._name_missing(reference, controller, required=required)
        if not is_credential:
            return self._copy(source).name
        if not listed and not self._objects.is_selected(source):
            problem = f"it reads Secret {name}, which is outside addon {self._naming.addon}"
            raise KrmError(
                problem, controller.item, advice=f"add {name} to the addon's credentials, so that it moves too"
            )
        return self._move_credential(source, name).name

    def _name_missing(self, reference: PodReference, controller: Controller, *, required: bool) -> str:
        """Give the name under which the user must create an object that is not in the list, and say so."""
        name = self._naming.name(reference.name, reference.kind, controller.item.namespace)
        if required and name not in self._absent:
            self._absent.add(name)
            problem = f"it reads {reference.kind} {reference.name}, which is not in the list"
            fix = f"add it, or create it as {name} in the cluster's namespace on the management cluster"
            self._results.warning(f"{problem}; {fix}", controller.item)
        return name

    def _find_listed(self, name: str, namespace: str) -> KubeObject | None:
        found = self._objects.find("Secret", name, namespace)
        elsewhere = self._objects.find_all("Secret", name)
        if found is None and len(elsewhere) > 1:
            places = ", ".join(str(secret.location) for secret in elsewhere)
            problem = f"credential {name} could be any of {places}"
            raise KrmError(problem, self._at, advice=f"put the right one in {namespace}")
        return found or next(iter(elsewhere), None)

    def _move_credential(self, secret: KubeObject, name: str) -> KubeObject:
        if secret not in self.credentials:
            self.credentials.append(secret)
            # One that is already beside the Cluster may serve its infrastructure provider too.
            if not self._objects.is_selected(secret) and secret.namespace != self._naming.namespace:
                self.consumed.append(secret)
        self.credential_names |= {name, secret.name}
        return self._copy(secret)

    def _copy(self, source: KubeObject) -> KubeObject:
        if source not in self.copies:
            self.copies[source] = self._naming.copy_as(
                source, self._naming.name(source.name, source.kind, source.namespace)
            )
        return self.copies[source]

    def _inherit_from_account(self, controller: Controller, pod: View) -> None:
        account = self._objects.find("ServiceAccount", *controller.account)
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
        """Give credentials as variables to a cloud controller that names no Secret: it used its node's identity."""
        if any(named.kind == "Secret" and not named.pulls_images for named in pod_references(controller.pod)):
            return
        for container in containers(pod):
            for name in self._listed if kind_of_controller(container) == "cloud-controller" else ():
                secret = self._find_listed(name, controller.item.namespace)
                keys = [] if secret is None else keys_of(secret)
                if secret is not None and any(re.fullmatch("[A-Z][A-Z0-9_]*", key) for key in keys):
                    container.append("envFrom", value={"secretRef": {"name": self._move_credential(secret, name).name}})
