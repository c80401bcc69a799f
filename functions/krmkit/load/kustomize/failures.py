"""Finds the file and line that cause a failure of kustomize, whose own message names only a folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from krm_sdk import Document, KrmError, Location, View, parse_documents
from krmkit.files import read_bytes
from krmkit.kube.kustomization import entries_of

from ..builds import Build

# kustomize's name of an object: KIND.VERSION.GROUP/NAME.NAMESPACE.
ID = r"(?P<kind>\w+)\.[^/\s]*/(?P<name>[^\s;:]+)\.[\w\[\]-]+"
GO_ID = r'.*?Kind:"(?P<kind>\w*)".*?Name:"(?P<name>[^"]*)"'

# Takes a match of the message, and a document with its role in the build. Yields the fields that may be at fault.
Search = Callable[[re.Match[str], Document, str], Iterator[View]]


def _key(found: re.Match[str], document: Document, role: str) -> Iterator[View]:
    key = found["key"].rpartition(".")[2].casefold()
    if role in ("kustomization", "plugin"):
        paths = (leaf.path[:end] for leaf in document.leaves() for end in range(1, len(leaf.path) + 1))
        paths_with_key = [path for path in paths if str(path[-1]).casefold() == key]
        paths_with_key += [(name,) for name in document.keys() if name.casefold() == key]
        yield from (document.at(*path) for path in sorted(paths_with_key, key=len))


def _text(found: re.Match[str], document: Document, role: str) -> Iterator[View]:
    if role != "resource":
        yield from (document.at(*leaf.path) for leaf in document.leaves() if leaf.text == found["text"])


def _object(wanted_role: str) -> Search:
    def search(found: re.Match[str], document: Document, role: str) -> Iterator[View]:
        if role == wanted_role and (document.get("kind"), document.get_text("metadata", "name")) == found.group(
            "kind", "name"
        ):
            yield document.at("metadata", "name")

    return search


def _selector(found: re.Match[str], document: Document, role: str) -> Iterator[View]:
    for leaf in document.leaves() if role != "resource" else ():
        if leaf.path[-1:] == ("name",) and leaf.path[:1] != ("metadata",) and leaf.text == found["name"]:
            yield document.at(*leaf.path)


def _nameless(_: re.Match[str], document: Document, role: str) -> Iterator[View]:
    is_named = (
        document.is_map() and document.has("kind") and (document.has("metadata", "name") or document.has("items"))
    )
    if role == "resource" and document.get() and not is_named:
        yield document


def _unreadable_patch(_: re.Match[str], document: Document, role: str) -> Iterator[View]:
    if role == "patch" and not document.is_list() and not (document.is_map() and document.has("metadata", "name")):
        yield document


# Each symptom, with where to look for its cause.
_CAUSES: tuple[tuple[str, Search], ...] = (
    (r'unknown field \\*"(?P<key>[^"\\]+)', _key),
    (r"into Go struct field (?P<key>[\w.]+)", _key),
    (r"Failed to read kustomization file under .*?(?P<key>kind|apiVersion) (should|for)", _key),
    (rf"(already registered id: |namespace transformation produces ID conflict: ){ID}", _object("resource")),
    (rf"unique target for patch {ID}", _object("patch")),
    (rf"nothing selected by {ID}", _selector),
    (rf"id resid\.ResId{GO_ID}.*(does not exist|exists;)", _selector),
    (r"(missing path|missing key|testing value):? \\*\"?(?P<text>/[^\s:\"\\]*)", _text),
    (r"(fieldPath `|find field \\*\"|cannot find field )(?P<text>[^`\"\\\s]+)", _text),
    (r"missing (metadata\.name|kind|Resource metadata)", _nameless),
    (r"unable to parse SM or JSON patch|missing (metadata\.name|kind|Resource metadata)", _unreadable_patch),
)


def folders_named(errors: str) -> list[str]:
    """Return the folders of the bases and components in which kustomize failed, the innermost last."""
    return ["".join(found) for found in re.findall(r"path '([^']+)':|under ([^'\s]+?):", errors)]


def place_of_failure(errors: str, build: Build, added_patches: Sequence[View]) -> Location:
    """Return the line that kustomize's errors are about, or else the innermost kustomization that they name.

    For one of the patches that the manager added, the place has no line, and the patch's path in their list.
    """
    named = folders_named(errors)
    kustomizations = [file for file, role in build.files.items() if role == "kustomization"]
    inner = [file for path in named for file in kustomizations if path.endswith(os.path.dirname(os.path.abspath(file)))]
    start = next(iter(inner[-1:] or kustomizations), build.folder)
    # What lies beside that kustomization comes first. Of two objects with one name, the later one is refused.
    folder = os.path.dirname(start) + os.sep
    files = sorted(build.files, key=lambda file: (file == start, file.startswith(folder)))[::-1]
    for pattern, search in _CAUSES:
        for file in files if (found := re.search(pattern, errors, re.DOTALL)) else ():
            for document, role, offset in _documents(file, build.files[file]):
                with suppress(KrmError):
                    if found and (field := next(search(found, document, role), None)) is not None:
                        return Location(file=file, line=(field.location.line or 1) + offset)
        for number, patch in enumerate(added_patches if found else ()):
            with suppress(KrmError):
                documents = parse_documents(patch.get_text("patch") or "")
                if found and any(next(search(found, one, "patch"), None) is not None for one in documents):
                    return Location(file=build.folder, paths=(("patches", number),))
    return Location(file=start, line=1) if inner else Location(file=build.folder)


def _documents(file: str, role: str) -> Iterator[tuple[Document, str, int]]:
    """Yield a file's documents, and a kustomization's inline patches, each with its role and the lines before it."""
    with suppress(KrmError):
        for document in reversed(
            parse_documents(read_bytes(file)) if role not in ("generator input", "values") else []
        ):
            yield document, role, 0
            for field in ("patches", "patchesJson6902") if role == "kustomization" else ():
                for patch in entries_of(document, field, "patch"):
                    line = (patch.location.line or 1) - (patch.style() != "literal")
                    yield from ((one, "patch", line) for one in parse_documents(patch.get_text() or ""))
