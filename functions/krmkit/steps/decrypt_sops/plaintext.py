"""Puts plaintext in the place of an item's ciphertext."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.encoded import is_utf8, to_base64, to_text
from krmkit.kube.key_path import KeyPath
from krmkit.sops.formats.yaml_file import clear_comment
from krmkit.sops.objects import ENV_METADATA, NOT_A_STRING, QUOTE_IT, Encrypted, takes_only_strings
from krmkit.sops.values import Comment, Value

# kpt copies the comments back onto an object that still has these.
_IDS = ("internal.config.kubernetes.io/id", "config.k8s.io/id")


class Plaintext(NamedTuple):
    """The verified plaintext of one item."""

    values: dict[KeyPath, Value] = {}
    # The entries of encrypted dotenv files. None leaves the Secret's data as it is.
    env: dict[str, Value] | None = None
    files: dict[KeyPath, bytes] = {}


def put_plaintext(encrypted: Encrypted, plaintext: Plaintext) -> None:
    item = encrypted.item
    item.sensitive = True
    if encrypted.has_block:
        item.remove("sops")
    values = {path: value for path, value in plaintext.values.items() if not isinstance(value, Comment)}
    item.update({path: _editable(value, item, path) for path, value in values.items()})
    require_strings(item, [path for path, value in values.items() if not isinstance(value, str)])
    # sops keeps a comment in a list as an item of it.
    for path in reversed(plaintext.values):
        if path not in values:
            item.remove(*path)
    if plaintext.env is not None:
        _put_env(item, plaintext.env)
    if plaintext.files:
        _put_files(item, plaintext.files)
    if "#ENC[" in item.to_yaml() and item.replace_comments(clear_comment):
        for name in _IDS:
            item.remove_annotation(name)


def require_strings(item: KubeObject, paths: list[KeyPath]) -> None:
    """Refuse the numbers and booleans at these paths where only a string will do. sops has lost their spelling."""
    wrong = [path for path in paths if takes_only_strings(item, path) and not item.is_local_config]
    if wrong:
        raise KrmError.from_results(
            KrmError(NOT_A_STRING, item.at(*path), advice=QUOTE_IT).results[0] for path in wrong
        )


def _editable(value: Value, item: KubeObject, path: KeyPath) -> Value:
    if isinstance(value, str) and not is_utf8(value):
        raise KrmError("this value is not UTF-8 text", item.at(*path), advice="encrypt its base64, or use spec.files")
    # sops keeps every JSON number as a float, and prints a whole one as an integer.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def _put_env(secret: KubeObject, env: dict[str, Value]) -> None:
    """Give the data that kustomize would have made of the plain file."""
    from krmkit.sops.formats.dotenv_file import escape

    secret.update({("data", key): to_base64(escape(value).removesuffix("\r")) for key, value in env.items()})
    for key in secret.keys("data"):
        if key.startswith(ENV_METADATA):
            secret.remove("data", key)


def _put_files(secret: KubeObject, files: dict[KeyPath, bytes]) -> None:
    changes: dict[KeyPath, str] = {}
    for path, content in files.items():
        if path[0] == "stringData" and is_utf8(text := to_text(content)):
            changes[path] = text
            continue
        if path[0] == "stringData":
            secret.remove(*path)
        changes["data", path[1]] = to_base64(content)
    secret.update(changes)
