"""Decides whether a build can do without kustomize's OpenAPI schema, whose loading is most of a small build's time.

kustomize loads the schema for the first strategic-merge patch, to learn which lists of Kubernetes' own kinds are merged
by key. It says nothing of any other kind. So an empty schema gives the same output unless such a patch meets a
built-in kind, be that the patched object or a map inside it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, View, parse_documents
from krmkit.kube.kustomization import PathReference, member
from krmkit.sops.selector import matches

EMPTY_SCHEMA = b'{"definitions": {}}'

_BUILT_IN = r"(v1|[a-z]+/v\w+|[\w.]+\.k8s\.io/\w+)"
_NAMES_BUILT_IN = re.compile(rf"""apiVersion["']?\s*:\s*["']?{_BUILT_IN}""")


class MergePatches:
    """The strategic-merge patches of one build."""

    def __init__(self) -> None:
        # Patterns of the kinds that they select.
        self._kinds: set[str] = set()
        self.needs_schema = False

    @property
    def can_try_empty_schema(self) -> bool:
        return bool(self._kinds) and not self.needs_schema

    def note(self, config: View, reference: PathReference, content: str | bytes) -> None:
        """Take in one patch of a kustomization, or of a builtin plugin's config."""
        with suppress(KrmError):
            entry = config.at(*reference.at.field_path[:-1])
            target = member(entry, "target") if entry.is_map() else None
            for patch in parse_documents(content):
                if patch.is_list():
                    # The output would not show which kind the object had when it was merged.
                    self.needs_schema |= any(one.get("path") in ("", "/kind", "/apiVersion") for one in patch.each())
                else:
                    kind = member(target, "kind") if target and target.is_map() else patch.at("kind")
                    self._kinds.add(kind.get_text() or ".*")
                    self.needs_schema |= _holds_built_in(patch) or (entry.is_map() and member(entry, "options").has())
            return
        self.needs_schema = True

    def met_built_in(self, built: Iterable[KubeObject]) -> bool:
        """Return whether a patch may have been merged into a built-in kind, judged by the build's output."""
        # As kustomize anchors it.
        patterns = [f"^(?:{kind})$" for kind in self._kinds]
        return any(_holds_built_in(item) for item in built if any(matches(one, item.kind) for one in patterns))


def _holds_built_in(document: View) -> bool:
    """Return whether the document, or a map in it, is of a built-in kind. Without a schema, no list is entered."""
    return bool(_NAMES_BUILT_IN.search(document.to_yaml())) and any(
        leaf.path[-1:] == ("apiVersion",)
        and re.fullmatch(_BUILT_IN, leaf.text)
        and not any(isinstance(key, int) for key in leaf.path)
        for leaf in document.leaves()
    )
