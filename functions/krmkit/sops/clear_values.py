"""Finds the credentials that an object has in the clear, in a Secret or outside one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import KubeObject, Location, View
from krmkit.kube.key_path import KeyPath

from .credentials import FILLED, HINT, Grade, decoded, judge, judge_in_secret
from .objects import ENV_METADATA, SECRET_FIELDS

# Under this annotation, Argo CD's Vault plugin fills in each `<key>`.
_VAULT_PATH = "avp.kubernetes.io/path"
# Fields below which a credential's name stands for a reference, a schema or another tool's ciphertext.
_HOLDS_NONE = re.compile(
    r"(?i)(?:ref|refs|(?:value|env)from|secretkeys|keymapping|selector|labels|schema)$|^existing|(?<!un)sealed"
    r"|encrypted(?!.?(?:storage|volume|disk))"
    # What a kustomization generates is judged once it is built.
    r"|^(?:secret|configmap)generator$"
)


class ClearValue(NamedTuple):
    """A value that is, or may be, a credential."""

    path: KeyPath
    grade: Grade
    # The credential itself, which no message may show, and its line in a value that has several.
    text: str
    line: int | None
    # The path of the Secret that holds it, which is empty for the object itself. None outside a Secret.
    secret: KeyPath | None

    def location_in(self, item: KubeObject) -> Location:
        return replace(item.at(*self.path).location, inner_line=self.line)


def clear_values(item: KubeObject) -> Iterator[ClearValue]:
    """Yield each value of the object that the secrets rules would flag. Diffs mask the same ones."""
    if item.is_kind("Secret", group=""):
        yield from _in_secret(item, ())
    elif item.kind != "CustomResourceDefinition" and HINT.search(item.to_yaml().lower()):
        yield from _outside_secret(item)


def secret_values(secret: View) -> Iterator[tuple[KeyPath, str]]:
    """Yield the path and the decoded text of each value of a Secret."""
    for field in filter(secret.is_map, SECRET_FIELDS):
        for key in secret.keys(field):
            if not (secret.is_map(field, key) or secret.is_list(field, key)):
                written = secret.get_text(field, key) or ""
                yield (field, key), decoded(written) if field == "data" else written


def _in_secret(item: KubeObject, path: KeyPath) -> Iterator[ClearValue]:
    secret = item.at(*path)
    values = dict(secret_values(secret))
    has_vault_path = secret.is_map("metadata", "annotations") and secret.has("metadata", "annotations", _VAULT_PATH)
    for (field, key), text in values.items():
        if not (str(key).startswith(ENV_METADATA) and (field, ENV_METADATA + "mac") in values):
            judged = judge_in_secret(str(key), re.sub(r"<[^<>\n]++>", FILLED, text) if has_vault_path else text)
            if judged.grade:
                yield ClearValue((*path, field, key), *judged, path)


def _outside_secret(item: KubeObject) -> Iterator[ClearValue]:
    texts = {leaf.path: leaf.text for leaf in item.leaves() if leaf.value is not None and leaf.path[0] != "sops"}
    secrets = {
        path[:-1]: None
        for path, text in texts.items()
        if (path[-1], text) == ("kind", "Secret") and texts.get((*path[:-1], "apiVersion")) == "v1"
        if "<<" not in path
    }
    for path in secrets:
        yield from _in_secret(item, path)
    has_vault_path = ("metadata", "annotations", _VAULT_PATH) in texts
    for path, text in texts.items():
        if path[:-2] not in secrets or path[-2] not in SECRET_FIELDS:
            literal = re.sub(r"<[^<>\n]++>", FILLED, text) if has_vault_path else text
            judged = judge(_name_of(path, texts), literal, str(("", *path)[-2]))
            is_exempt = judged.grade and any(_HOLDS_NONE.search(str(key)) for key in path[:-1])
            if judged.grade >= Grade.PEM_KEY or (judged.grade and not is_exempt):
                # A merged value has no path of its own.
                yield ClearValue(tuple(key for key in path if key != "<<"), *judged, None)


def _name_of(path: KeyPath, texts: dict[KeyPath, str]) -> str:
    """Return what names a value: its key, the `name` beside a `value`, or the flag before it in a list."""
    *above, key = path
    if isinstance(key, int):
        before = texts.get((*above, key - 1), "")
        return before if re.fullmatch(r"--[\w.-]++", before) and not texts[path].startswith("-") else ""
    # Beside an access key, this is S3's, and not the key of a Secret.
    if key in ("secretKey", "secret_key") and (*above, key.replace("secret", "access")) in texts:
        return "secretAccessKey"
    if key == "value" and above:
        return texts.get((*above, "name")) or texts.get((*above, "path")) or str(above[-1])
    return key
