"""Reads the certificates of the whole list, whether or not a control plane mounts them."""

from collections.abc import Iterable

from krm_sdk import KrmError, View
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.sops.data_keys import Unreadable, text_of

from .certificates import Cert, Content, File
from .kubeconfigs import certificates_in, find_values
from .roles import OTHER_KUBECONFIG, Use
from .store import Store


def read_all_certificates(store: Store) -> dict[Cert, Use]:
    """Read every certificate in the list, since any can be an intermediate. Returns the kubeconfigs' clients."""
    clients: dict[Cert, Use] = {}
    for bundle in store.of_kind("Bundle"):
        store.bundle_content(bundle)
    for file, field, encoded in _values(store):
        try:
            text = text_of(field, encoded)
        except (Unreadable, KrmError):
            continue
        if "CERTIFICATE-----" in text:
            store.read(file)
        for path in (
            ("users", "user", "client-certificate-data"),
            ("clusters", "cluster", "certificate-authority-data"),
        ):
            if path[2] not in text:
                continue
            at = field.location
            values = find_values(text, field.embedded(base64=encoded), *path)
            content = Content([certificates_in(value, file, at, store) for value in values], at)
            if path[0] == "users":
                use = Use(OTHER_KUBECONFIG._replace(required=False), file, content, at)
                clients.update(dict.fromkeys(content.heads, use))
    return clients


def _values(store: Store) -> Iterable[tuple[File, View, bool]]:
    config_maps = store.of_kind("ConfigMap")
    likely = [item for item in config_maps if item.may_contain("CERTIFICATE", "certificate-", "binaryData")]
    for item in (*store.of_kind("Secret"), *likely):
        for key in keys_of(item):
            if field := field_of(item, key):
                yield File(item.kind, item.namespace, item.name, key), *field
