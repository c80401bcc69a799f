"""Finds the files that ksops, SopsSecretGenerator and helm-secrets are told to decrypt."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, Location, parse_objects
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube import ARGO, FOREIGN_GENERATORS
from krmkit.kube.kustomization import references
from krmkit.model.cluster import Cluster, Repository

HELM_SECRETS = "helm-secrets"
_GENERATOR_FIELDS = ("files.*", "envs.*", "secretFrom.*.files.*", "secretFrom.*.binaryFiles.*", "secretFrom.*.envs.*")
# A key's path may come before the file, and so may the backend's name.
_HELM_SECRETS_URL = re.compile(r"secrets(?:\+(?:age|gpg)-import[\w-]*)?://(?:.*\?)?(?:sops!)?([^$!:]+)")


class Input(NamedTuple):
    """A tool's mention of a file that it decrypts."""

    tool: str
    at: Location
    # Whether a unit builds what mentions it.
    is_deployed: bool


def decrypted_inputs(cluster: Cluster) -> dict[str, Input]:
    """Return the files that the repository hands to a decrypting tool. Only a cluster with files has any."""
    if not (cluster.repository and cluster.files):
        return {}
    inputs = [*_of_generators(cluster.repository), *_of_helm_secrets(cluster.repository)]
    return {os.path.normpath(path): one for path, one in sorted(inputs, key=lambda pair: pair[1].is_deployed)}


def _of_generators(repository: Repository) -> Iterator[tuple[str, Input]]:
    root, built = repository.root, {file for unit in repository.units for file in unit.files}
    for file in repository.files:
        # A build reports what cannot be read.
        with suppress(KrmError):
            if os.path.basename(file) not in KUSTOMIZATIONS or b"generators" not in (content := root.read(file)):
                continue
            folder = os.path.dirname(file)
            for entry in (one for item in parse_objects(content, source=file) for one in references(item)):
                path = os.path.normpath(os.path.join(folder, entry.entry))
                if entry.field != "generators" or not (entry.is_inline or root.is_file(path)):
                    continue
                for config in parse_objects(entry.entry if entry.is_inline else root.read(path), source=path):
                    fields = _GENERATOR_FIELDS if (config.group, config.kind) in FOREIGN_GENERATORS else ()
                    for named in (view for field in fields for view in config.find(field)):
                        at = (entry.at if entry.is_inline else named).location
                        name = (named.get_text() or "").rpartition("=")[2]
                        yield os.path.join(folder, name), Input(config.kind, at, file in built)


def _of_helm_secrets(repository: Repository) -> Iterator[tuple[str, Input]]:
    for item in dict.fromkeys(unit.declared_by.item for unit in repository.units if unit.declared_by):
        with suppress(KrmError):
            if not (item.may_contain("secrets") and item.is_kind("Application", group=ARGO)):
                continue
            for source in (*item.find("spec.source"), *item.find("spec.sources.*")):
                if source.has("path") and repository.is_own_url(source.get_str("repoURL", default="")):
                    for named in source.each("helm", "valueFiles"):
                        if url := _HELM_SECRETS_URL.fullmatch(named.get_text() or ""):
                            path = os.path.join(source.get_text("path") or "", url[1])
                            yield path, Input(HELM_SECRETS, named.location, is_deployed=True)
