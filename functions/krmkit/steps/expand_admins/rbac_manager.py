"""Reads rbac-manager's RBACDefinition as that controller does."""

from typing import Literal, NamedTuple

from krm_sdk import Config, KrmError, KubeObject, Results
from krmkit.access import name_checks
from krmkit.access.grants import EVERYWHERE, Grant, LazyLocation, Member, Subject
from krmkit.steps.engine.step import Step

from . import binding_names
from .bindings import SOURCE
from .namespaces import Namespaces
from .spec import LabelSelector
from .templates import Fill

RBAC_MANAGER = "rbacmanager.reactiveops.io"


class _Subject(Config, frozen=True):
    kind: Literal["User", "Group", "ServiceAccount"]
    name: str
    namespace: str = ""
    api_group: str = ""
    image_pull_secrets: list[str] = []
    automount_service_account_token: bool | None = None


class _ClusterRoleBinding(Config, frozen=True):
    cluster_role: str


class _RoleBinding(Config, frozen=True):
    cluster_role: str = ""
    role: str = ""
    namespace: str = ""
    namespace_selector: LabelSelector = LabelSelector()


class _Binding(Config, frozen=True):
    name: str
    subjects: list[_Subject] = []
    cluster_role_bindings: list[_ClusterRoleBinding] = []
    role_bindings: list[_RoleBinding] = []


class _Definition(Config, frozen=True):
    api_version: str
    kind: str
    metadata: object
    rbac_bindings: list[_Binding] | None
    status: object = None


class Account(NamedTuple):
    """A ServiceAccount that the controller would create."""

    subject: Subject
    pull_secrets: list[str]
    automount: bool | None
    at: LazyLocation
    source: str


def read_definition(
    item: KubeObject, namespaces: Namespaces, fill: Fill, results: Results
) -> tuple[list[Grant], list[Account]]:
    definition = name_checks.path_segment(item.name, LazyLocation.of(item).at("metadata", "name"))
    source = f"{item.kind}/{definition}"
    grants, accounts = [], []
    for number, binding in enumerate(item.decode(_Definition).rbac_bindings or ()):
        at = LazyLocation.of(item).at("rbacBindings", number)
        with results.collecting():
            name_checks.path_segment(binding.name, at.at("name"))
        members = []
        for index, entry in enumerate(binding.subjects):
            with results.collecting():
                place = at.at("subjects", index)
                members.append(Member(subject := _subject(fill(entry, place), place), place))
                if entry.kind == "ServiceAccount":
                    automount = entry.automount_service_account_token
                    accounts.append(Account(subject, entry.image_pull_secrets, automount, place, source))
        for index, wide in enumerate(binding.cluster_role_bindings):
            with results.collecting():
                place = at.at("clusterRoleBindings", index)
                role = name_checks.role(wide.cluster_role, None, place)
                name = binding_names.for_definition(definition, binding.name, role, "")
                grants.append(Grant(name, role, [EVERYWHERE], members, place, source))
        for index, narrow in enumerate(binding.role_bindings):
            with results.collecting():
                place = at.at("roleBindings", index)
                role = name_checks.role(narrow.cluster_role or None, narrow.role or None, place)
                name = binding_names.for_definition(definition, binding.name, role, narrow.namespace)
                grants.append(Grant(name, role, _scope(narrow, place, namespaces, results), members, place, source))
    return grants, accounts


def _subject(subject: _Subject, at: LazyLocation) -> Subject:
    if subject.kind == "ServiceAccount":
        if not subject.namespace:
            raise KrmError("a ServiceAccount needs a namespace", at, advice="add it")
        return name_checks.service_account(subject.namespace, subject.name, at)
    check = name_checks.username if subject.kind == "User" else name_checks.exact
    return Subject(subject.kind, check(subject.name, at.at("name")))


def _scope(binding: _RoleBinding, at: LazyLocation, namespaces: Namespaces, results: Results) -> list[str]:
    named = [name_checks.namespace(binding.namespace, at.at("namespace"))] if binding.namespace else []
    selector = binding.namespace_selector
    if selector.match_labels is None and not selector.match_expressions:
        if not named:
            raise KrmError("this role binding has no scope", at, advice="give namespace or namespaceSelector")
        return named
    if named:
        results.warning("rbac-manager ignores namespace beside a selector, and so does this; remove one", at)
    if not selector.match_labels and not selector.match_expressions:
        problem = "empty matchLabels match every Namespace in the input, as in rbac-manager"
        results.warning(f"{problem}; give a label if that is a slip", at.at("namespaceSelector"))
    return namespaces.matching(selector, at.at("namespaceSelector"), results)


def service_accounts(
    accounts: list[Account], items: list[KubeObject], step: Step, results: Results
) -> list[KubeObject]:
    """Return the ServiceAccounts that RBACDefinitions name and the input lacks."""
    if not accounts:
        return []
    present = {
        Subject(item.kind, name, item.namespace): item
        for item in items
        if item.is_kind("ServiceAccount", group="") and not step.owns(item)
        for name in item.names
    }
    generated = []
    for subject, account in sorted(_merged(accounts, results).items()):
        if item := present.get(subject):
            _check_present(item, account, results)
            continue
        metadata = {"name": subject.name, "namespace": subject.namespace, "annotations": {SOURCE: account.source}}
        value: dict[str, object] = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
        if account.pull_secrets:
            value["imagePullSecrets"] = [{"name": name} for name in account.pull_secrets]
        if account.automount is not None:
            value["automountServiceAccountToken"] = account.automount
        generated.append(step.marked(value))
    return generated


def _merged(accounts: list[Account], results: Results) -> dict[Subject, Account]:
    merged: dict[Subject, Account] = {}
    for account in sorted(accounts, key=lambda account: account.source):
        first = merged.get(account.subject, account)
        if {first.automount, account.automount} == {True, False}:
            problem = f"automountServiceAccountToken differs for the same ServiceAccount at {first.at.location}"
            results.error(f"{problem}; make them agree", account.at)
        merged[account.subject] = first._replace(
            pull_secrets=list(dict.fromkeys(first.pull_secrets + account.pull_secrets)),
            automount=account.automount if first.automount is None else first.automount,
        )
    return merged


def _check_present(item: KubeObject, account: Account, results: Results) -> None:
    secrets = {secret.get_str("name") for secret in item.each("imagePullSecrets")}
    automount = item.get_bool("automountServiceAccountToken", default=True)
    if not secrets.issuperset(account.pull_secrets) or account.automount not in (None, automount):
        problem = f"the input already has {item.location}, with other imagePullSecrets or automountServiceAccountToken"
        results.error(f"{problem}; set them on that object, or remove it", account.at)
