"""Roles and bindings as dicts, and as files of a repository."""

import yaml

GROUP = "rbac.authorization.k8s.io"


def _object(kind, name, namespace, labels=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": f"{GROUP}/v1", "kind": kind if namespace else f"Cluster{kind}", "metadata": metadata} | fields


def allow(verbs, groups, resources, names=""):
    rule = {"verbs": verbs.split(), "apiGroups": groups.split(" "), "resources": resources.split()}
    return rule | ({"resourceNames": names.split()} if names else {})


def role(name, *rules, namespace="", labels=None, **fields):
    return _object("Role", name, namespace, labels, rules=list(rules), **fields)


def binding(name, to, *subjects, namespace="", kind="ClusterRole"):
    """A subject is a user's name, `Group NAME`, or `ServiceAccount [NAMESPACE/]NAME`."""
    reference = {"apiGroup": GROUP, "kind": kind, "name": to}
    return _object("RoleBinding", name, namespace, roleRef=reference, subjects=list(map(_subject, subjects)))


def _subject(text):
    kind, _, name = text.partition(" ")
    if kind != "ServiceAccount":
        return {"kind": "Group", "name": name} if kind == "Group" else {"kind": "User", "name": text}
    namespace, _, name = name.rpartition("/")
    return {"kind": kind, "name": name} | ({"namespace": namespace} if namespace else {})


def account(name, namespace):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}


def dump(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False, explicit_start=True)
