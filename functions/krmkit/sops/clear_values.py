"""Tells which values of a Secret, and which parts of any text, are secrets in the clear."""

import re
from collections.abc import Iterator

from krm_sdk import KubeObject, View
from krmkit.encoded import from_base64
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.key_path import KeyPath

from . import is_ciphertext
from .formats import decode, is_encrypted_file
from .objects import ENV_METADATA, SECRET_FIELDS

# What something else fills in: Flux or envsubst, a template, Argo CD's Vault plugin, and references to a secret store.
_PLACEHOLDER = re.compile(
    r"(?<!\$)\$\{[A-Za-z_][^{}\n]*+\}|\{\{[^{}\n]++\}\}|<path:[^<>\s]++>"
    r"|\A\s*+(?:op://|ref\+\w+://|vault:[\w-]+/)[^\n]*+\s*+\Z"
)
# A password that is spelt out beside a placeholder, or as its default.
_LITERAL_PASSWORD = re.compile(
    r"""(?i)://[^\s:/@]*+:[^\s/@$<{]++@"""
    r"""|(?:password|passwd|client.?secret|token)["']?[ \t]*+(?::[=-]|[:=])[ \t]*+["']?"""
    r"""(?!(?:true|false|null)\b)\w[^\s$<{]{3,200}+(?![$<{])"""
)
# The same with each placeholder blanked: a part of a password, a value that is no word under a credential's name,
# or the user of a URL that is too long to be one.
_LITERAL_PART = re.compile(
    r"""(?i)(?:password|passwd|passphrase|token)["']?[ \t]*+[:=][ \t]*+["']?[^\s"',;&@/$<]{0,200}?[^\W_]{7}"""
    r"""|(?:(?:(?<!existing)secret|(?:api|secret|secret.?access|private|auth|encryption).?key|auth|pass|pwd)"""
    r"""["']?[ \t]*+[:=]|\b(?:bearer|basic) |--(?:password|token) )[ \t]*+["']?"""
    r"""[^\s"',;&@$<]{0,40}?(?=[a-z]{0,200}+\d)(?=\d{0,200}+[a-z])[a-z\d]{7}"""
    r"""|://\w{20,200}+@"""
)
# Random text that is no secret: an ID, a public key, and a certificate in base64.
_RANDOM_BUT_PUBLIC = re.compile(r"""(?i:id|public.?key)["']?\s?[:=][ \t]*+[^\s,&;]++|LS0tLS1CRUdJTiBDRVJU[\w+/]++""")
_PUBLIC = re.compile(
    r"-----BEGIN (?P<label>(?:[A-Z0-9]+ )*?(?:CERTIFICATE(?: REQUEST)?|PUBLIC KEY(?: BLOCK)?|CRL|PARAMETERS))-----"
    r"(?:[^-]++|-(?!----))*+-----END (?P=label)-----"
    # authorized_keys and known_hosts, an age recipient, and the remarks that bundles have between certificates.
    r"|^[ \t]*+(?:[^\s]++ ){0,2}?(?:ssh-|ecdsa-|sk-)[\w@.-]++ AAAA[\w+/=]++[^\n]*+|\bage1[a-z0-9]{58,}+"
    r"|^[ \t]*+(?:subject=|issuer=)[^\n]*+",
    re.MULTILINE,
)
_EMPTY = re.compile(r'\s*+(?:\{\s*+(?:"auths"\s*+:\s*+\{\s*+\}\s*+)?\}|\[\s*+\])?\s*+')
_PRIVATE_KEYS = {
    "age": re.compile(r"AGE-SECRET-KEY-(?:PQ-)?1([0-9A-Z]{50,})"),
    "PGP": re.compile(r"-----BEGIN PGP PRIVATE KEY BLOCK-----[^-]{0,400}?([A-Za-z0-9+/]{20,})"),
}
# Argo CD keeps a repository's or a cluster's settings in a Secret, beside any credentials.
_ARGO_TYPE = "argocd.argoproj.io/secret-type"
_ARGO_SETTINGS = {"name", "type", "url", "project", "enableOCI", "enableLfs", "insecure", "server", "namespaces"}


def clear_values(secret: View) -> Iterator[tuple[KeyPath, str]]:
    """Yield the values of a Secret that should have been encrypted, each as its path and its decoded text."""
    is_argo = secret.has("metadata", "labels", _ARGO_TYPE)
    for field in SECRET_FIELDS:
        texts = {key: secret.get_text(field, key) or "" for key in _scalar_keys(secret, field)}
        has_env_metadata = ENV_METADATA + "mac" in texts
        for key, written in texts.items():
            text = _decoded(written) if field == "data" else written
            is_metadata = has_env_metadata and key.startswith(ENV_METADATA)
            is_setting = is_argo and key in _ARGO_SETTINGS and not _LITERAL_PASSWORD.search(text)
            if not (is_metadata or is_setting or _is_harmless(key, text)):
                yield (field, key), text


def clear_values_in(item: KubeObject) -> Iterator[tuple[KeyPath, str]]:
    """Yield the clear values of a Secret, or of each whole Secret among a Helm release's values."""
    if item.is_kind("Secret", group=""):
        yield from clear_values(item)
    if item.kind in RELEASE_KINDS and item.may_contain("Secret") and item.may_contain("stringData", "data"):
        for leaf in item.leaves("spec"):
            if leaf.path[-1] == "kind" and leaf.text == "Secret" and "<<" not in leaf.path:
                secret = item.at(*leaf.path[:-1])
                for path, text in clear_values(secret) if secret.get("apiVersion") == "v1" else ():
                    yield (*leaf.path[:-1], *path), text


def _is_harmless(key: str, text: str) -> bool:
    if is_ciphertext(text) or _EMPTY.fullmatch(text):
        return True
    if "PRIVATE KEY-----" in text or any(private_keys(text)):
        return False
    if is_encrypted_file(text):
        return True
    if _PLACEHOLDER.search(text):
        return not _has_literal_credential(key, text)
    rest = _PUBLIC.sub("", text)
    return rest != text and not re.sub(r"(?m)^[ \t]*+#.*", "", rest).strip()


def _has_literal_credential(key: str, text: str) -> bool:
    """Return whether a Secret's value spells out a credential beside its placeholders, or as the default of one."""
    with_defaults = re.sub(r"\$\{\w++:?[=-]([^{}\n]*+)\}", r"\1", text)
    literal = _PUBLIC.sub("", _PLACEHOLDER.sub("*", with_defaults))
    if _LITERAL_PASSWORD.search(text) or _LITERAL_PART.search(f"{key}: {literal}"):
        return True
    # A generated token mixes both cases with digits, unlike a name or a digest.
    words = re.findall("[A-Za-z0-9]{20,}", _RANDOM_BUT_PUBLIC.sub("", literal))
    return any(word not in (word.lower(), word.upper()) and len(re.findall("[0-9]+", word)) > 2 for word in words)


def private_keys(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield the type, line and text of each private key. A key of a few repeated letters is only an example."""
    for kind, pattern in _PRIVATE_KEYS.items():
        line, position = 1, 0
        for found in pattern.finditer(text):
            line, position = line + text.count("\n", position, found.start()), found.start()
            if len(set(found[1])) > 8:
                yield kind, line, found[1]


def _scalar_keys(secret: View, field: str) -> list[str]:
    keys = secret.keys(field) if secret.is_map(field) else []
    return [key for key in keys if not (secret.is_map(field, key) or secret.is_list(field, key))]


def _decoded(written: str) -> str:
    try:
        return decode(from_base64(written))
    except ValueError:
        # Ciphertext, or a placeholder that stands for base64.
        return written
