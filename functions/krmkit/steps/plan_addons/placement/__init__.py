"""Moves an addon's cloud controllers to the management cluster, with their credentials. Its node side stays."""

from collections.abc import Sequence
from typing import NamedTuple

from krm_sdk import KubeObject, Location, Results
from krmkit.definitions import Description, Endpoint
from krmkit.kube.workloads import pod_spec

from ..spec import Addon
from .access import grant_rights, retire_accounts
from .addon_objects import AddonObjects
from .companions import move_companions
from .container_needs import ContainerNeeds
from .controller_secrets import ControllerSecrets
from .controllers import find_controllers
from .deployment import make_deployment
from .fetched_secrets import FetchedSecrets
from .kubeconfig import client_objects, issuer, reachable_endpoint
from .leaks import check_chart_values, check_no_copy, check_no_leak, resource_set_payloads
from .management_names import ManagementNames
from .role_rules import SecretNames

__all__ = ["Placement", "check_chart_values", "check_no_copy", "check_no_leak", "place", "resource_set_payloads"]


class Placement(NamedTuple):
    """What each cluster gets, and the originals from outside the selection that moved."""

    management: list[KubeObject]
    workload: list[KubeObject]
    consumed: list[KubeObject]
    credential_names: frozenset[str] = frozenset()
    credentials: tuple[KubeObject, ...] = ()


def place(
    items: list[KubeObject],
    *,
    addon: Addon,
    available: list[KubeObject],
    earlier: Sequence[KubeObject],
    cluster: Description,
    endpoint: Endpoint | None,
    at: Location,
    results: Results,
) -> Placement:
    """Split `items`, which may be edited. `available` is the whole list, and `earlier` the last render's output.

    Problems go to `results`; after an error the result is not to be used. The caller checks
    every payload for the workload cluster, this one included, for the credentials.
    """
    naming = ManagementNames(cluster.name, cluster.namespace or "default", addon.name)
    endpoint = reachable_endpoint(cluster, endpoint, at, results)
    controllers = find_controllers(items, addon.name, at, results)
    moved = {controller.item for controller in controllers}
    staying = [item for item in items if item not in moved]
    # After a fault, the node side's pods can still be checked for leaks in the same run.
    refused = Placement([], [item for item in staying if moved and pod_spec(item) is not None], [])
    if endpoint is None or not controllers:
        return refused

    objects = AddonObjects(items, available)
    secrets = ControllerSecrets(addon.credentials, objects, naming, at, results)
    management, granted, errors = [issuer(naming)], [], _errors(results)
    needs = ContainerNeeds(addon.containers, objects, results)
    needs.check_names(controllers, at)
    secret_names = SecretNames(secrets.credential_names, tuple(addon.workload_secrets))
    finished = 0
    for controller in controllers:
        with results.collecting():
            deployment = make_deployment(controller, naming, needs, endpoint, results)
            needs.check(controller, [item for item in earlier if item.identity == deployment.identity])
            secrets.copy_for(controller, deployment)
            management += [*client_objects(controller, naming, endpoint), deployment]
            granted += grant_rights(controller, naming, objects, secret_names, results)
            finished += 1
    with results.collecting():
        if finished == len(controllers):
            FetchedSecrets(controllers, staying, objects, secret_names, results).check(at)
    if _errors(results) > errors:
        return refused
    secrets.move_unread(controllers)

    companions, staying = move_companions(controllers, staying, naming, results)
    staying = retire_accounts(controllers, staying, objects)
    workload = [*secrets.without_moved(staying), *granted]
    management = [*secrets.copies.values(), *management, *companions]
    names = frozenset(secrets.credential_names)
    return Placement(management, workload, secrets.consumed, names, tuple(secrets.credentials))


def _errors(results: Results) -> int:
    return sum(result.severity == "error" for result in results)
