"""The settings of a DecryptSops step. None of them names a key or widens what the operator allows."""

from typing import Annotated, Literal

from msgspec import Meta

from krm_sdk import Config
from krmkit.kube.key_path import KeyPath


class Secret(Config, frozen=True):
    """A Secret to build from encrypted files, as kustomize's secretGenerator builds one from plain files."""

    name: Annotated[str, Meta(min_length=1, description="The Secret's name, before any hash is added.")]
    namespace: Annotated[str, Meta(description="The Secret's namespace.")] = ""
    type: Annotated[str, Meta(description="The Secret's type.")] = "Opaque"
    labels: Annotated[dict[str, str], Meta(description="The Secret's labels.")] = {}
    annotations: Annotated[dict[str, str], Meta(description="The Secret's annotations.")] = {}
    files: Annotated[list[str], Meta(description="Files that each become one key, as PATH, KEY=PATH or a glob.")] = []
    envs: Annotated[
        list[str], Meta(description="dotenv files, or flat YAML or JSON files, whose entries each become one key.")
    ] = []
    behavior: Annotated[
        Literal["create", "merge", "replace"], Meta(description="What to do with an existing Secret of this name.")
    ] = "create"
    disable_name_suffix_hash: Annotated[bool, Meta(description="Add no hash of the content to the name.")] = False

    def place(self, number: int) -> KeyPath:
        """Return this Secret's path in its step's spec."""
        return "secrets", number


class Spec(Config, frozen=True):
    """Decrypts and verifies the SOPS data among the items, and in the files that it names."""

    files: Annotated[list[str], Meta(description="Encrypted manifests to read, verify and emit: paths or globs.")] = []
    secrets: Annotated[list[Secret], Meta(description="Secrets to build from encrypted files of any format.")] = []
    mac: Annotated[
        Literal["verify", "skip"], Meta(description="`skip` decrypts without the MAC, and warns for each resource.")
    ] = "verify"


class KsopsSecret(Secret, frozen=True):
    """A Secret as ksops builds it: into `stringData`, with quotes in dotenv files read as a shell would."""

    binary_files: list[str] = []

    def place(self, number: int) -> KeyPath:
        return "secretFrom", number


class GeneratorSecret(Secret, frozen=True):
    """A Secret as SopsSecretGenerator builds it."""

    def place(self, number: int) -> KeyPath:
        return ()
