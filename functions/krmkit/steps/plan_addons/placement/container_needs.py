"""Checks that each moved container can reach the API server, and can do without its node's metadata."""

from collections.abc import Callable, Sequence
from typing import Literal

from krm_sdk import KubeObject, Location, Results, View
from krmkit.kube.flags import flags
from krmkit.kube.workloads import containers, image_path

from ..spec import MovedContainer
from .addon_objects import AddonObjects
from .container_settings import ContainerSettings, UnreadableError
from .controllers import Controller, kind_of_controller
from .drivers import Need, find_driver

KubeconfigBy = Literal["flag", "env", "none"]


class ContainerNeeds:
    """The known drivers' needs, overridden by the addon's `containers`."""

    def __init__(self, answers: list[MovedContainer], objects: AddonObjects, results: Results) -> None:
        self._answers, self._objects, self._results = answers, objects, results
        self._by_name = {answer.name: answer for answer in answers}

    def kubeconfig_by(self, container: View) -> KubeconfigBy | None:
        """Return how the container takes a kubeconfig, or None if that is unknown."""
        return self._answer(container).kubeconfig or _default_kubeconfig_by(container)

    def metadata_off(self, container: View) -> str:
        """Return the variable to set so that the container does not call the metadata service, or an empty string."""
        driver = find_driver(container)
        return driver.metadata_off if driver and self._answer(container).node_metadata != "management" else ""

    def check_names(self, controllers: list[Controller], at: Location) -> None:
        names = [container.get_str("name", default="") for moved in controllers for container in containers(moved.pod)]
        for answer in self._answers:
            if answer.name not in names:
                self._results.error(
                    f"containers names {answer.name}, which does not move; use one of {', '.join(names)}", at
                )
            elif answer is not self._by_name[answer.name]:
                self._results.error(f"containers names {answer.name} twice; join the entries", at)

    def check(self, controller: Controller, earlier: Sequence[KubeObject]) -> None:
        """Report what each container lacks. `earlier` is the controller's Deployment in the last render, if any."""
        running = {
            _program_key(container) for item in earlier for container in containers(item.at("spec", "template", "spec"))
        }
        for container in containers(controller.pod):
            # One that an earlier render moved may well work, and an error would hold up the whole cluster.
            refuse = self._results.warning if _program_key(container) in running else self._results.error
            self._check_answer(container)
            if driver := find_driver(container):
                settings = ContainerSettings(container, controller, self._objects)
                for need in driver.needs:
                    self._check_need(need, settings, refuse if need.severity == "error" else self._results.warning)
            elif self.kubeconfig_by(container) is None:
                refuse(self._unknown_container_message(container, asks_kubeconfig=True), container)
            elif kind_of_controller(container) != "csi-sidecar" and not self._answer(container).node_metadata:
                self._results.warning(self._unknown_container_message(container, asks_kubeconfig=False), container)

    def _check_answer(self, container: View) -> None:
        """Refuse an answer that takes the kubeconfig from a program which is known to need it."""
        answer, default = self._answer(container), _default_kubeconfig_by(container)
        is_known = find_driver(container) or kind_of_controller(container) == "csi-sidecar"
        if is_known and default != "none" and answer.kubeconfig not in (None, "flag", default):
            problem = f"container {answer.name} calls the API, and cannot with kubeconfig: {answer.kubeconfig}"
            self._results.error(f"{problem}; remove that field from the addon's containers", container)

    def _check_need(self, need: Need, settings: ContainerSettings, report: Callable[[str, View], None]) -> None:
        container = settings.container
        answer = self._answer(container)
        if need.is_metadata and answer.node_metadata == "management":
            return
        try:
            if need.is_met(settings):
                return
        except UnreadableError:
            if answer.name not in self._by_name:
                self._results.warning(
                    f"container {answer.name} has settings that are encrypted or not in the list, so krmkit cannot "
                    f"rule out that {need.problem}; {need.fix}, then add {{name: {answer.name}}} to the addon's "
                    "containers",
                    container,
                )
            return
        message = f"container {answer.name}: {need.problem}; {need.fix}"
        if need.is_metadata:
            entry = f"{{name: {answer.name}, nodeMetadata: management}}"
            message += (
                f", or, if the management cluster's nodes give it right answers, add {entry} to the addon's containers"
            )
        report(message, container)

    def _unknown_container_message(self, container: View, *, asks_kubeconfig: bool) -> str:
        name = self._answer(container).name
        lost, fields, choices = "its node's metadata (region, zone, project, identity)", "nodeMetadata: unused", ""
        if asks_kubeconfig:
            lost, fields = f"its API access and {lost}", f"kubeconfig: none, {fields}"
            choices = " If it calls the API, say kubeconfig: flag (--kubeconfig) or env (KUBECONFIG)."
        return (
            f"krmkit does not know container {name}, which on the management cluster loses {lost}; put what it needs "
            f"in its settings, then add {{name: {name}, {fields}}} to the addon's containers.{choices}"
        ).removesuffix(".")

    def _answer(self, container: View) -> MovedContainer:
        name = container.get_str("name", default="")
        return self._by_name.get(name) or MovedContainer(name=name)


def _default_kubeconfig_by(container: View) -> KubeconfigBy | None:
    if kind_of_controller(container) or any(flag.name == "kubeconfig" for flag in flags(container)):
        return "flag"
    if driver := find_driver(container):
        return "env" if driver.reads_kubeconfig_variable else "none"
    return None


def _program_key(container: View) -> tuple[str | None, str]:
    return container.get_str("name"), image_path(container.get_str("image", default=""))
