"""Finds the Secrets that a controller fetches through the API. They cannot follow it, and it may not read them."""

import re
from collections.abc import Iterator

from krm_sdk import KubeObject, Location, Results, View
from krmkit.kube.flags import expand_variables, flags
from krmkit.kube.names import is_subdomain
from krmkit.kube.references import SECRET_MAKERS, pod_references, secret_made_by
from krmkit.kube.workloads import containers, pod_spec

from .access import SecretRight, secret_rights
from .addon_objects import ROLES, AddonObjects
from .controllers import Controller, account_of
from .drivers import find_driver
from .role_rules import SecretNames
from .secret_names import decoded_leaves, references_to, secret_settings, without_comments

_FETCHED_BY_SIDECAR = re.compile(r"csi\.storage\.k8s\.io/(provisioner|controller-\w+|.*snapshotter.*)-secret-name")
# Under another key, such as `clientSecret`, the value is a Secret's name only if the list has that Secret.
_NAME_KEY = re.compile(r"secret[-_]?(name|ref)", re.IGNORECASE)
_MOUNT = "mount it in the controller's pod and have the program read that"
_OR_KEEP = "or, if it holds no cloud credential, list it in the addon's workloadSecrets"


class FetchedSecrets:
    """Checks the controllers of one addon, from their settings, their roles and the addon's classes."""

    def __init__(
        self,
        controllers: list[Controller],
        staying: list[KubeObject],
        objects: AddonObjects,
        names: SecretNames,
        results: Results,
    ) -> None:
        self._controllers, self._staying, self._objects = controllers, staying, objects
        self._names, self._results = names, results
        self._rights = {moved: secret_rights(moved.account, objects) for moved in controllers}
        self._makers = {
            name: item
            for item in sorted(
                (item for item in objects.available if item.kind in SECRET_MAKERS), key=objects.is_selected
            )
            for name in (item.names if item.kind == "Secret" else [secret_made_by(item)])
        }
        self._judged = set(names.on_workload)

    def check(self, at: Location) -> None:
        for name in sorted(self._names.credentials & set(self._names.on_workload)):
            self._results.error(f"{name} is a credential, which moves; remove it from workloadSecrets", at)
        if any("csi-sidecar" in controller.programs for controller in self._controllers):
            self._check_classes()
        for controller in self._controllers:
            if self._rights[controller]:
                self._check_settings(controller)
        for controller in self._controllers:
            self._check_rights(controller)

    def _check_classes(self) -> None:
        """Refuse a class that has the sidecars fetch a Secret which they may no longer read."""
        for item in self._staying:
            for key in item.keys("parameters") if item.kind.endswith("Class") else ():
                name = item.get_text("parameters", key) or ""
                if _FETCHED_BY_SIDECAR.fullmatch(key) and not any(self._keeps(moved, name) for moved in self._rights):
                    self._judged.add(name)
                    problem = "the moved controller's sidecars would fetch this Secret, which they may no longer read"
                    fix = "remove the parameter and have the driver read a mounted credential"
                    self._results.error(f"{problem}; {fix}, {_OR_KEEP}", item.at("parameters", key))

    def _check_settings(self, controller: Controller) -> None:
        """Refuse a flag, a variable or a mounted file that names a Secret for the program to fetch."""
        mounted = _mounted_names(controller)
        drivers = filter(None, map(find_driver, containers(controller.pod)))
        fix = next((driver.mount_secret for driver in drivers if driver.mount_secret), f"{_MOUNT}, {_OR_KEEP}")
        for text, field, is_secret in self._setting_texts(controller):
            for key, name in dict.fromkeys(secret_settings(text)):
                is_named = _NAME_KEY.fullmatch(key) and is_subdomain(name)
                if self._keeps(controller, name) or not (is_named or (name in self._makers and name not in mounted)):
                    continue
                self._judged.add(name)
                secret = self._describe(name) if name in self._makers or not is_secret else "a Secret"
                problem = f"{key} names {secret}, which the moved controller may no longer fetch through the API"
                # A program may well prefer the mounted copy.
                report = self._results.warning if name in mounted else self._results.error
                report(f"{problem}; {fix}", field)

    def _check_rights(self, controller: Controller) -> None:
        """Refuse a Secret that would stay although only the controller's role leads to it."""
        rights = self._rights[controller]
        mounted = {name for moved in self._controllers for name in _mounted_names(moved)}
        candidates = {name: right for right in rights for name in right.names}
        for name, item in self._makers.items() if rights else ():
            is_token = item.get_str("type", default="").endswith("token")
            stays = self._objects.is_selected(item) and name not in self._names.credentials and not is_token
            if stays and (covering := [right for right in rights if right.covers(name, item.namespace)]):
                candidates.setdefault(name, covering[0])
        # kustomize gives a Secret several names.
        settled = self._judged | mounted | self._named_by_others(set(candidates) - self._names.credentials)
        settled_items = {self._makers[name] for name in settled if name in self._makers}
        for name, right in candidates.items():
            maker = self._makers.get(name)
            if name in settled or maker in settled_items:
                continue
            self._judged.add(name)
            if maker is not None:
                settled_items.add(maker)
            self._report_readable(name, maker, right)
        if any(not right.names for right in rights) and not (self._judged or self._names.credentials):
            problem = "its pod reads no Secret, and it loses its right to fetch them through the API"
            self._results.warning(f"{problem}; give it its cloud credentials in a mounted Secret", controller.item)

    def _report_readable(self, name: str, maker: KubeObject | None, right: SecretRight) -> None:
        secret, fix = self._describe(name), f"{_MOUNT}, {_OR_KEEP}"
        if name in self._names.credentials:
            problem = f"this rule is for fetching {secret}, a credential, which leaves the workload cluster"
            self._results.error(f"{problem}; {_MOUNT}", right.rule)
        elif maker is None or self._node_side_may_read(name, maker.namespace):
            problem = f"this rule lets the controller fetch {secret}, which stays on the workload cluster"
            self._results.warning(f"{problem}; {fix}", right.rule)
        else:
            problem = f"only the moved controller could read {secret}, through this rule, so it is a credential"
            self._results.error(f"{problem}, and it would stay on the workload cluster; {fix}", right.rule)

    def _keeps(self, controller: Controller, name: str) -> bool:
        """Return whether the controller may still fetch the Secret after the move."""
        is_named = any(name in right.names for right in self._rights[controller])
        return name in self._names.on_workload or (is_named and name not in self._names.credentials)

    def _setting_texts(self, controller: Controller) -> Iterator[tuple[str, View, bool]]:
        """Yield each flag, variable and mounted file of the controller: its text, its field, and if it is secret."""
        for container in containers(controller.pod):
            for flag in flags(container):
                yield f"{flag.name}={expand_variables(flag.value or '', container)}", flag.word, False
            for variable in container.each("env"):
                yield f"{variable.get_str('name')}={variable.get_text('value') or ''}", variable, False
        for item in self._config_objects(controller):
            for leaf in decoded_leaves(item):
                if leaf.path[0] in ("data", "stringData", "binaryData"):
                    # With its key, which under envFrom is a variable's name.
                    text = without_comments(leaf.text if "\n" in leaf.text else f"{leaf.path[-1]}= {leaf.text}")
                    yield text, item.at(*leaf.path), item.kind == "Secret"

    def _config_objects(self, controller: Controller) -> list[KubeObject]:
        found = [
            self._objects.find_for_pod(reference.kind, reference.name, controller.item.namespace)
            for reference in pod_references(controller.pod)
        ]
        return [item for item in dict.fromkeys(found) if item is not None]

    def _named_by_others(self, names: set[str]) -> set[str]:
        """Return those of these Secrets that an object other than the controllers refers to."""
        own = {item.identity for moved in self._controllers for item in (moved.item, *self._config_objects(moved))}
        return {
            name
            for item in (self._objects.available if names else ())
            if item.kind not in (*ROLES, *SECRET_MAKERS) and item.group != "krmkit.dev" and item.identity not in own
            for field, name in references_to(names, item)
            if not _FETCHED_BY_SIDECAR.fullmatch(str(field.field_path[-1]))
        }

    def _node_side_may_read(self, name: str, namespace: str) -> bool:
        accounts = {account_of(pod, item.namespace) for item in self._staying if (pod := pod_spec(item)) is not None}
        return any(
            right.covers(name, namespace) for account in accounts for right in secret_rights(account, self._objects)
        )

    def _describe(self, name: str) -> str:
        namespace = self._makers[name].namespace if name in self._makers else ""
        return f"Secret {namespace}/{name}" if namespace else f"Secret {name}"


def _mounted_names(controller: Controller) -> set[str]:
    return {reference.name for reference in pod_references(controller.pod) if reference.kind == "Secret"}
