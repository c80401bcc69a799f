"""Finds the ConfigMaps, Secrets and files that a release takes values from."""

import posixpath
from collections.abc import Callable
from functools import cached_property

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.data_keys import field_of
from krmkit.kube.key_path import KeyPath
from krmkit.kube.references import Index
from krmkit.sops import is_ciphertext, is_encrypted

from .values import Layer, unread_layer


class ValueSources:
    def __init__(self, index: Index, is_own_url: Callable[[str], bool] | None = None) -> None:
        """Read from an index. With `is_own_url`, its files are those of one repository, named from its root."""
        self.index = index
        self.is_own_url = is_own_url

    @cached_property
    def _files(self) -> dict[str, list[KubeObject]]:
        """Items that are no manifests, by every ending of their path: the repository's root may be any folder above."""
        found: dict[str, list[KubeObject]] = {}
        # Values may have a `kind` of their own, such as DaemonSet.
        for item in (item for item in self.index.items if not (item.kind and item.api_version)):
            parts = posixpath.normpath(item.path or item.source).split("/")
            for start in range(1 if self.is_own_url else len(parts)):
                found.setdefault("/" * (start > 0) + "/".join(parts[start:]), []).append(item)
        return found

    def file(self, path: str) -> KubeObject | None:
        """Return the item that was read from this path, which starts at the repository's root."""
        path = posixpath.normpath(path).lstrip("/")
        found = self._files.get(path) or self._files.get("/" + path, [])
        return found[0] if len({item.path or item.source for item in found}) == 1 else None

    def from_file(self, release: KubeObject, reference: View, path: str | None) -> Layer:
        """Return a values file's layer. `path` is None for a file that is not in the repository."""
        if path is not None and (item := self.file(path)):
            return Layer(item, item)
        advice = f"{'set' if path is None else 'list it, or set'} network values inline"
        return unread_layer(release, reference, "this file is not in the list, so its values are not read", advice)

    def from_key(
        self,
        release: KubeObject,
        reference: View,
        kind: str,
        key: str,
        *,
        path: KeyPath = (),
        is_optional: bool = False,
    ) -> list[Layer]:
        """Return the layer in a ConfigMap's or Secret's key, or none if an optional source lacks the key."""
        name = reference.get_str("name", default="")
        if kind not in ("ConfigMap", "Secret"):
            raise KrmError("expected ConfigMap or Secret", reference.at("kind"))
        if not (found := self.index.referenced_by(release, kind, name)):
            problem = f"{kind}/{name} is not in the list, so its values are not read"
            return [unread_layer(release, reference, problem, "list it", path)]
        holder = found[0]
        if (stated := field_of(holder, key)) is None:
            if is_optional:
                return []
            raise KrmError(
                f"{holder.location} has no key {key}", reference, advice="add it, or name the key with the values"
            )
        field, is_base64 = stated
        if is_ciphertext(field.get()) or (kind == "Secret" and is_encrypted(holder)):
            problem = f"the values in {kind}/{name} are still encrypted"
            return [unread_layer(release, reference, problem, "run decrypt-sops first", path)]
        if path:
            return [Layer(holder, field, path, is_base64=is_base64)]
        document = field.embedded(base64=is_base64)
        try:
            document.keys()
        except KrmError:
            # A parser's complaint can quote the text.
            raise KrmError("expected a YAML map of Helm values", field, advice="correct it") from None
        return [Layer(holder, document)]
