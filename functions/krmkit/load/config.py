"""The `Repository` config, which says what a repository's shape leaves unclear."""

from typing import Annotated

from msgspec import Meta

from krm_sdk import Config


class ClusterSettings(Config, frozen=True, kw_only=True):
    """One cluster of the repository."""

    name: Annotated[
        str, Meta(min_length=1, description="For a remote cluster, its destination's or kubeconfig's name.")
    ]
    entry: Annotated[
        str | list[str], Meta(description="The folders or files that its tree starts from. A remote cluster has none.")
    ] = []
    definition: Annotated[str | None, Meta(description="The file that defines it. Leave it out if there is none.")] = (
        None
    )
    value_files: Annotated[list[str], Meta(description="For an entry that is a chart. The last one wins.")] = []
    variables: Annotated[
        dict[str, str | int | bool], Meta(description="The values of Flux variables that are defined outside git.")
    ] = {}


class SourceSettings(Config, frozen=True, kw_only=True):
    """A source whose files are in this repository."""

    name: Annotated[str, Meta(min_length=1, description="The name of a Flux source, or a source's URL.")]
    path: Annotated[str, Meta(description="The folder at which its paths start.")]


class Ignored(Config, frozen=True, kw_only=True):
    """Findings that are accepted."""

    rule: Annotated[str, Meta(description="A rule's id, or a topic.")]
    paths: Annotated[list[str], Meta(description="Globs of the files in which to accept it. Default: all.")] = []
    reason: Annotated[str, Meta(description="Why, for the next reader.")] = ""


class RepositorySpec(Config, frozen=True):
    """Tells `krmkit check` a repository's clusters. Paths start at the repository's root."""

    clusters: list[ClusterSettings] = []
    exclude: Annotated[list[str], Meta(description="Globs of files that are never an entry, and never searched.")] = []
    ignore: list[Ignored] = []
    sources: list[SourceSettings] = []
