"""Gives a moved controller's certificate the rights of its ServiceAccount, narrowed, and retires the account."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Results, View
from krmkit.kube.flags import switch
from krmkit.kube.workloads import containers, pod_spec

from .addon_objects import RBAC, ROLES, AddonObjects
from .controllers import Account, Controller, account_of
from .management_names import ManagementNames
from .role_rules import Rule, SecretNames, narrow, reads_secrets

_AUTHENTICATION = Rule("", ("configmaps",), ("get", "list", "watch"), ("extension-apiserver-authentication",))
# Roles that every cluster has and that controllers are bound to.
_BUILT_IN = {
    ("Role", "extension-apiserver-authentication-reader"): [_AUTHENTICATION],
    ("ClusterRole", "system:auth-delegator"): [
        Rule("authentication.k8s.io", ("tokenreviews",), ("create",)),
        Rule("authorization.k8s.io", ("subjectaccessreviews",), ("create",)),
    ],
}
# What the node, route and service loops did under ServiceAccounts of their own.
_CLOUD_LOOPS = [
    Rule("", ("nodes",), ("get", "list", "watch", "update", "patch", "delete")),
    Rule("", ("services",), ("get", "list", "watch")),
    Rule("", ("nodes/status", "services/status"), ("update", "patch")),
    Rule("", ("events",), ("create", "update", "patch")),
]


class SecretRight(NamedTuple):
    """A rule that lets an account read Secrets. An empty namespace or list of names stands for all."""

    namespace: str
    names: tuple[str, ...]
    rule: View

    def covers(self, name: str, namespace: str) -> bool:
        return (not self.names or name in self.names) and (not namespace or self.namespace in ("", namespace))


def secret_rights(account: Account, objects: AddonObjects) -> list[SecretRight]:
    """Return the rules in the list that let the ServiceAccount read Secrets before the move."""
    return [
        SecretRight(_scope(binding, account), rule.decode(tuple[str, ...], "resourceNames"), rule)
        for binding in _bindings_of(account, objects)
        if (role := _role_of(binding, objects)) is not None
        for rule in role.each("rules")
        if reads_secrets(rule)
    ]


def grant_rights(
    controller: Controller, naming: ManagementNames, objects: AddonObjects, secrets: SecretNames, results: Results
) -> list[KubeObject]:
    """Make roles and bindings for the controller alone, so that narrowing them takes nothing from anyone else."""
    user = controller.user(naming)
    bindings = _bindings_of(controller.account, objects)
    if not bindings:
        problem = f"no binding gives its ServiceAccount {controller.account.name} any rights to carry over"
        raise KrmError(problem, controller.item, advice="select the controller's roles and bindings too")

    rules: dict[str, list[Rule]] = {}
    withheld: set[str] = set()
    for binding in bindings:
        with results.collecting():
            scope = _scope(binding, controller.account)
            rules.setdefault(scope, []).extend(_rules_of(binding, scope, objects, secrets, withheld))
    if "cloud-controller" in controller.programs:
        rules.setdefault("kube-system", []).append(_AUTHENTICATION)
    if any(switch(container, "use-service-account-credentials") for container in containers(controller.pod)):
        rules.setdefault("", []).extend(_CLOUD_LOOPS)

    message = f"it runs on the management cluster as Deployment {controller.name(naming)}, and here as user {user}"
    if withheld:
        message += f", with fewer or no rights on {', '.join(sorted(withheld))}"
    results.info(message, controller.item)
    return [made for scope in sorted(rules) if rules[scope] for made in _role_and_binding(user, scope, rules[scope])]


def retire_accounts(
    controllers: list[Controller], staying: list[KubeObject], objects: AddonObjects
) -> list[KubeObject]:
    """Return `staying` without the ServiceAccounts that no pod uses any more, and their roles and bindings."""
    in_use = {account_of(pod, item.namespace) for item in staying if (pod := pod_spec(item)) is not None}
    retired = {controller.account for controller in controllers} - in_use
    gone = {objects.find("ServiceAccount", *account) for account in retired}
    bound = {_role_of(binding, objects) for binding in objects.bindings() if not objects.is_selected(binding)}
    released = set()
    for binding in filter(objects.is_selected, objects.bindings()):
        subjects = binding.each("subjects")
        leaving = [one for one in subjects if any(_is_account(one, binding, account, objects) for account in retired)]
        if leaving and len(leaving) == len(subjects):
            gone.add(binding)
            released.add(_role_of(binding, objects))
            continue
        bound.add(_role_of(binding, objects))
        for subject in reversed(leaving):
            subject.remove()
    gone |= {role for role in released - bound if role and not any("aggregate" in key for key in role.labels)}
    return [item for item in staying if item not in gone]


def _bindings_of(account: Account, objects: AddonObjects) -> list[KubeObject]:
    return [
        binding
        for binding in objects.bindings()
        if any(_is_account(subject, binding, account, objects) for subject in binding.each("subjects"))
    ]


def _is_account(subject: View, binding: KubeObject, account: Account, objects: AddonObjects) -> bool:
    if subject.get_str("kind") != "ServiceAccount":
        return False
    # kustomize fills in a subject's namespace only after functions have run.
    if (subject.get_str("namespace") or _scope(binding, account) or account.namespace) != account.namespace:
        return False
    name = subject.get_str("name", default="")
    known_as = objects.find_all("ServiceAccount", name, account.namespace)
    return name == account.name or objects.find("ServiceAccount", *account) in known_as


def _scope(binding: KubeObject, account: Account) -> str:
    return "" if binding.is_cluster_scoped else binding.namespace or account.namespace


def _role_name(binding: KubeObject) -> tuple[str, str]:
    return binding.get_str("roleRef", "kind", default=""), binding.get_str("roleRef", "name", default="")


def _role_of(binding: KubeObject, objects: AddonObjects) -> KubeObject | None:
    kind, name = _role_name(binding)
    return objects.find(kind, name, binding.namespace) if kind in ROLES else None


def _rules_of(
    binding: KubeObject, scope: str, objects: AddonObjects, secrets: SecretNames, withheld: set[str]
) -> list[Rule]:
    role = _role_of(binding, objects)
    if role is None and _role_name(binding) in _BUILT_IN:
        return _BUILT_IN[_role_name(binding)]
    if role is None or role.has("aggregationRule"):
        problem = f"the rules of {' '.join(_role_name(binding))} are not in the list, so they cannot be narrowed"
        raise KrmError(problem, binding.at("roleRef"), advice="bind the controller to a role that lists what it needs")
    rules = [kept for rule in role.each("rules") for kept in narrow(rule, secrets, withheld)]
    # URLs have no namespace, and a Role may not hold them.
    return [rule for rule in rules if rule.group is not None or not scope]


def _role_and_binding(user: str, namespace: str, rules: list[Rule]) -> list[KubeObject]:
    kind = "Role" if namespace else "ClusterRole"
    metadata = {"name": user, "namespace": namespace} if namespace else {"name": user}
    role = {"rules": [rule.to_dict() for rule in dict.fromkeys(rules)]}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": user},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
    }
    return [
        KubeObject({"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata, **role}),
        KubeObject({"apiVersion": f"{RBAC}/v1", "kind": f"{kind}Binding", "metadata": metadata, **binding}),
    ]
