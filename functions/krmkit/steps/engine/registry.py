"""The functions, by name and kind. A new function is one row here, and its package is imported only when it runs."""

import msgspec

from krmkit.kube import API_GROUP, FOREIGN_GENERATORS

API_VERSION = f"{API_GROUP}/v1"
PIPELINE = "Pipeline"
# The config that tells `krmkit check` a repository's clusters. It is no step.
REPOSITORY = "Repository"


class Function(msgspec.Struct, frozen=True):
    name: str
    kind: str
    summary: str
    # For the catalog.
    tags: tuple[str, ...] = ("mutator",)
    # Other tools' configs that it takes as they are, each an API group and a kind.
    foreign: tuple[tuple[str, str], ...] = ()
    # The topics of the rules whose settings its config is.
    topics: tuple[str, ...] = ()
    # For a generator that otherwise only edits its input: the fields of its spec that it generates from.
    generates_from: tuple[str, ...] = ()

    def needs_input(self, spec: object) -> bool:
        """Return whether a step with this spec has nothing to do but check or edit the objects that it is given."""
        if self.generates_from:
            return not any(getattr(spec, field) for field in self.generates_from)
        return "generator" not in self.tags

    @property
    def publishes(self) -> bool:
        """Whether generating objects is its job. One that brings secrets into the list generates none of its own."""
        return "generator" in self.tags and "secrets" not in self.tags

    @property
    def package(self) -> str:
        return "krmkit.steps." + self.name.replace("-", "_")


FUNCTIONS = [
    Function(
        "inject-cidrs",
        "InjectCIDRs",
        "Addons inherit the cluster's networks.",
        ("mutator", "network"),
        topics=("networks",),
    ),
    Function("expand-admins", "ExpandAdmins", "Administrator lists become bindings.", ("generator", "rbac")),
    Function(
        "decrypt-sops",
        "DecryptSops",
        "SOPS data is decrypted and verified.",
        ("mutator", "generator", "secrets"),
        foreign=FOREIGN_GENERATORS,
        generates_from=("files", "secrets"),
    ),
    Function(
        "check-sops",
        "CheckSops",
        "Finds secrets in the clear, and encrypted data that cannot be opened.",
        ("validator", "secrets"),
        topics=("secrets",),
    ),
    Function(
        "check-wiring",
        "CheckWiring",
        "Finds references to nothing, and objects that the API server would refuse.",
        ("validator",),
        topics=("wiring", "schema"),
    ),
    Function(
        "plan-addons",
        "PlanAddons",
        "Addons follow the cluster's lifecycle, through your addon manager.",
        ("mutator", "generator", "addons"),
    ),
    Function(
        "check-trust",
        "CheckTrust",
        "Proves that the pods' CA bundle authenticates no client.",
        ("validator", "pki"),
        topics=("access",),
    ),
    Function(
        "split-trust",
        "SplitTrust",
        "Moves client certificates to signers of their own.",
        ("mutator", "generator", "pki"),
    ),
]


def function_named(name: str) -> Function | None:
    return next((function for function in FUNCTIONS if function.name == name), None)


def function_for(group: str, kind: str) -> Function | None:
    """Return the function that takes a config of this kind, its own or another tool's."""
    return next((row for row in FUNCTIONS if (group, kind) in ((API_GROUP, row.kind), *row.foreign)), None)
