import os
import re

from krm_sdk import Severity
from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops import has_sops_block, is_ciphertext, is_encrypted
from krmkit.sops.clear_values import clear_values
from krmkit.sops.creation_rules import CONFIG_NAME
from krmkit.sops.credentials import Grade
from krmkit.sops.formats.yaml_file import JOINED, YamlFile, parse_yaml
from krmkit.sops.inputs import HELM_SECRETS, decrypted_inputs
from krmkit.sops.scan import (
    OPERATORS_KINDS,
    ScannedFile,
    has_no_values,
    is_named_as_encrypted,
    resources_without_files,
    scanned_files,
    written_resources,
)

# How the files of openssl, Ansible Vault, age, PGP and git-crypt start.
_OTHER_TOOLS = re.compile(
    r"Salted__|U2FsdGVk|\$ANSIBLE_VAULT;|age-encryption\.org/|-----BEGIN (?:AGE ENCRYPTED FILE|PGP MESSAGE)|\0GITCRYPT"
)


@rule("secrets/not-encrypted", severity="error")
def not_encrypted(cluster: Cluster) -> Found:
    """A file looks encrypted, but is not.

    The names are `NAME.sops`, `NAME.enc` and `NAME.encrypted`, with one more extension or none. Such a file was usually
    committed after `sops decrypt -i`. Run `sops encrypt -i` on it, and change its secrets. A `SopsSecret` must be
    encrypted under any name. A file with `example` or `sample` in its name gets a warning, if no unit builds it.

    A file of any name also counts if sops has added its metadata and encrypted no value, as when a rule for `data` and
    `stringData` meets a chart's values. That is a warning if neither its name nor a value shows it to be secret.
    """
    for file in cluster.once(scanned_files):
        named = cluster.once(decrypted_inputs).get(file.path)
        is_stand_in = named and named.tool == HELM_SECRETS and has_no_values(file.text)
        yield from attempt(_in_file(file, cluster)) if file.is_named and not (file.damage or is_stand_in) else ()
        yield from attempt(_encrypts_nothing(file)) if file.parts else ()
    for resource in cluster.once(resources_without_files):
        if is_named_as_encrypted(resource.file) and not is_encrypted(resource.item):
            problem = "its file is named as encrypted, but this object is not"
            advice = "encrypt the file with `sops encrypt -i`, or rename it"
            yield Finding(problem=problem, advice=advice, at=resource.item.location)
    for resource in written_resources(cluster):
        item = resource.item
        if item.kind in OPERATORS_KINDS and not is_named_as_encrypted(resource.file) and not is_encrypted(item):
            advice = "run `sops encrypt -i` on its file"
            yield Finding(problem=f"a {item.kind} must be encrypted", advice=advice, at=item.location)


def _is_sample(file: ScannedFile, cluster: Cluster) -> bool:
    if not (cluster.repository and re.search(r"\b(example|sample)\b", os.path.basename(file.path))):
        return False
    is_built = any(file.path in unit.files for unit in cluster.repository.units)
    return not (is_built or file.path in cluster.once(decrypted_inputs))


def _in_file(file: ScannedFile, cluster: Cluster) -> Found:
    if not file.parts:
        if file.text.strip() and not (_OTHER_TOOLS.match(file.text) and ".sops" not in os.path.basename(file.path)):
            advice = "run `sops encrypt -i` on it, or rename it"
            problem = "this file is named as encrypted, but is not"
            severity: Severity = "warning" if _is_sample(file, cluster) else "error"
            yield Finding(problem=problem, advice=advice, at=file.at, severity=severity)
        return
    documents = parse_yaml(file.text, file.at) if isinstance(file.parts[0], YamlFile) else []
    for document in documents:
        if not has_sops_block(document):
            problem = "this document is not encrypted, though its file is named so"
            yield Finding(problem=problem, advice=JOINED, at=document.location)


def _encrypts_nothing(file: ScannedFile) -> Found:
    values = [entry.value for part in file.parts for entry in part.entries if entry.value not in (None, "")]
    # Where the selector covers a clear value, the file was edited without sops.
    if not values or any(map(is_ciphertext, values)) or any(part.clear_entries() for part in file.parts):
        return
    clear = [value for item in file.objects for value in clear_values(item)]
    # A Secret's credentials have a rule of their own.
    if any(value.secret is not None and value.grade > Grade.DOUBTFUL for value in clear):
        return
    is_secret = (file.is_named and not file.has_secret) or any(value.grade > Grade.DOUBTFUL for value in clear)
    yield Finding(
        problem=f"its {file.parts[0].metadata.selector.name} selects nothing, so no value is encrypted",
        advice=f"decrypt it, correct the selector in {CONFIG_NAME}, and encrypt it again",
        at=file.at,
        severity="error" if is_secret else "warning",
    )
