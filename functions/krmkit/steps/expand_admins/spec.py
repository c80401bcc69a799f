"""The settings of an ExpandAdmins step."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field

from krm_sdk import Config
from krmkit.access.grants import Everyone
from krmkit.access.providers import Rules

Text = Annotated[str, Meta(min_length=1)]
SourceKind = Literal["Runtime", "RBACDefinition"]


class GitHub(Config, frozen=True):
    """The GitHub Actions jobs of one repository, for one branch, tag or environment, or for pull requests."""

    repository: Annotated[str, Meta(description="OWNER/NAME, in the case that GitHub shows.")]
    branch: Annotated[str | None, Meta(description="Jobs on this branch that name no environment.")] = None
    tag: Annotated[str | None, Meta(description="Jobs on this tag that name no environment.")] = None
    environment: Annotated[str | None, Meta(description="Jobs that name this environment, on any ref.")] = None
    pull_request: Annotated[bool, Meta(description="Jobs of any pull request that name no environment.")] = False
    owner_id: Annotated[int | str | None, Meta(description="The owner's number, where tokens carry IDs.")] = field(
        default=None, name="ownerID"
    )
    repository_id: Annotated[int | str | None, Meta(description="The repository's number; goes with ownerID.")] = field(
        default=None, name="repositoryID"
    )


class GitLab(Config, frozen=True):
    """The GitLab CI jobs of one project, for one branch or tag."""

    project: Annotated[str, Meta(description="GROUP/PROJECT, with any subgroups.")]
    branch: Annotated[str | None, Meta(description="Jobs on this branch.")] = None
    tag: Annotated[str | None, Meta(description="Jobs on this tag.")] = None


class Entry(Config, frozen=True):
    """One subject: give one of user, group, serviceAccount, github and gitlab. A plain string is a user."""

    user: Annotated[str | None, Meta(description="A user's name.")] = None
    group: Annotated[str | None, Meta(description="A group's name.")] = None
    service_account: Annotated[str | None, Meta(description="NAMESPACE/NAME.")] = None
    github: Annotated[GitHub | None, Meta(description="GitHub Actions jobs.")] = None
    gitlab: Annotated[GitLab | None, Meta(description="GitLab CI jobs.")] = None
    provider: Annotated[str | None, Meta(description="The name or issuer of the provider whose prefix to add.")] = None


class ProviderSpec(Config, frozen=True):
    """An OIDC provider. One that the input defines needs only its issuerURL or its name."""

    name: Annotated[str | None, Meta(description="What entries call it, or the name of its OpenIDConnect.")] = None
    issuer_url: Annotated[str | None, Meta(description="The issuer, exactly as in its tokens.")] = field(
        default=None, name="issuerURL"
    )
    username_claim: Annotated[str | None, Meta(description="The claim that names the user; sub by default.")] = None
    username_prefix: Annotated[str | None, Meta(description="As the API server is given it.")] = None
    groups_prefix: Annotated[str | None, Meta(description="As the API server is given it.")] = None
    groups_claim: Annotated[str | None, Meta(description="The claim that lists the user's groups.")] = None
    audiences: Annotated[
        list[Text], Meta(description="A token must be for one of these. configureAPIServer needs them.")
    ] = []
    certificate_authority: Annotated[str | None, Meta(description="PEM, where no public CA signs the issuer.")] = None
    required_claims: Annotated[dict[Text, str], Meta(description="Claims that each token must have.")] = {}
    owners: Annotated[
        list[Text] | None,
        Meta(description="The GitHub owners or top-level GitLab groups to admit; by default, the subjects'."),
    ] = None
    allow_any_owner: Annotated[bool, Meta(description="Let any owner's CI job authenticate.")] = False
    rules: Annotated[
        Rules | None,
        Meta(description="How the server reads these settings; flags by default. If set, the input is not consulted."),
    ] = None
    administrators: Annotated[
        list[str | Entry] | UnsetType | None, Meta(description="Bound to cluster-admin, with the prefix added.")
    ] = UNSET

    @property
    def leaves_names_to_input(self) -> bool:
        return self.username_prefix is None and not (self.username_claim or self.rules)


class Requirement(Config, frozen=True):
    """A condition on one label."""

    key: Annotated[str, Meta(description="The label.")]
    operator: Annotated[Literal["In", "NotIn", "Exists", "DoesNotExist"], Meta(description="The test.")]
    values: Annotated[list[str], Meta(description="For In and NotIn.")] = []


class LabelSelector(Config, frozen=True):
    """A Kubernetes label selector."""

    match_labels: Annotated[dict[str, str] | None, Meta(description="Labels that must all be present.")] = None
    match_expressions: Annotated[list[Requirement], Meta(description="Conditions that must all hold.")] = []


class GrantSpec(Config, frozen=True):
    """One role for some subjects, in exactly one of three scopes: namespaces, namespaceSelector, clusterWide."""

    cluster_role: Annotated[str | None, Meta(description="The ClusterRole to grant.")] = None
    role: Annotated[str | None, Meta(description="Or the Role to grant, of that name in each namespace.")] = None
    namespaces: Annotated[list[str] | None, Meta(description="Grant it in these namespaces.")] = None
    namespace_selector: Annotated[
        LabelSelector | None, Meta(description="Grant it in the input's Namespaces that match.")
    ] = None
    cluster_wide: Annotated[bool, Meta(description="Grant it everywhere.")] = False
    subjects: Annotated[list[str | Entry] | None, Meta(description="Who gets it.")] = None


class Spec(Config, frozen=True):
    """Turns administrator lists, grants, a Kyma Runtime and RBACDefinitions into bindings."""

    # Null is not absent here: deleting a list's last line must still empty its binding.
    administrators: Annotated[
        list[str | Entry] | UnsetType | None, Meta(description="Bound to cluster-admin. Strings stand verbatim.")
    ] = UNSET
    providers: Annotated[list[ProviderSpec], Meta(description="OIDC providers, and their administrators.")] = []
    configure_api_server: Annotated[
        bool, Meta(description="Write the providers into the control plane's authentication configuration.")
    ] = field(default=False, name="configureAPIServer")
    grants: Annotated[list[GrantSpec] | UnsetType | None, Meta(description="Other roles, and narrower scopes.")] = UNSET
    cluster: Annotated[str | None, Meta(description="The cluster to read, where there are several.")] = None
    sources: Annotated[
        list[SourceKind] | None, Meta(description="The kinds of input whose lists this step takes; both by default.")
    ] = None
    allow_everyone: Annotated[
        list[Everyone], Meta(description="Subjects that mean everybody, and may be bound all the same.")
    ] = []
    binding_per_subject: Annotated[
        bool, Meta(description="One binding for each subject. Removing a subject then needs pruning.")
    ] = False
