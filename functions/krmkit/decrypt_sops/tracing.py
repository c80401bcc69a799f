"""Holds an item that kustomize has rewritten to the files that its ciphertext came from."""

import os
from contextlib import suppress
from functools import cached_property

from krm_sdk import KrmError, KubeObject, ResourceList, View
from krmkit.engine.step import Step
from krmkit.sops.formats.file import Altered, Path, SopsFile, keys_of
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.sops.objects import ENV_METADATA, Encrypted
from krmkit.sops.values import Value

from .keys.opener import Opener
from .root import Root
from .sources import Occurrence, Sources
from .spec import Spec

_ORIGIN = "config.kubernetes.io/origin"
_WAYS_OUT = (
    "list the file in spec.files, as a generator; or make it a local entry of the kustomization, under KRMKIT_ROOT "
    "and mounted into any container; or set spec.mac to skip, and go without the check"
)
# A group, a kind and the keys that lead to a value.
Place = tuple[str, str, tuple[str, ...]]

# The last step's kustomization files, which each cluster of a fleet would otherwise read again.
_shared: list[tuple[Spec, tuple[str, ...], Sources]] = []


class Tracer:
    def __init__(self, spec: Spec, step: Step, opener: Opener) -> None:
        self._spec = spec
        self._run = step.run
        self._opener = opener
        self._folders = (os.curdir,) if step.caller.rebuilds_items else tuple(step.run.kustomizations)
        self._hinted = Sources()
        self._roots: dict[str, Root] = {}
        # Copies of a file share ciphertext, so each of these is worked out once, not once for each copy.
        self._occurrences: dict[str, list[Occurrence]] = {}
        self._plaintexts: dict[str, dict[Place, Value]] = {}
        self._listed: set[str] = set()

    def is_rewritten(self, item: KubeObject) -> bool:
        """Whether kustomize has had it, in which case its MAC can hardly match."""
        return self._run.caller.rebuilds_items or bool(self._run.origin_of(item).build)

    def _root(self, folder: str) -> Root:
        if folder not in self._roots:
            self._roots[folder] = Root(folder)
        return self._roots[folder]

    @cached_property
    def _entries(self) -> Sources:
        if not (_shared and _shared[0][0] is self._spec and _shared[0][1] == self._folders):
            sources = Sources()
            for folder in self._folders:
                sources.add_kustomization(folder, self._root(folder))
                sources.add_users_of_component(folder, self._root(folder))
            _shared[:] = [(self._spec, self._folders, sources)]
        return _shared[0][2]

    def _find(self, ciphertext: str) -> list[Occurrence]:
        if not self._occurrences.get(ciphertext):
            self._occurrences[ciphertext] = self._entries.find(ciphertext) or self._hinted.find(ciphertext)
        return self._occurrences[ciphertext]

    def _follow_hints(self, item: KubeObject) -> None:
        if file := self._run.origin_of(item).file:
            self._hinted.add_file(file, self._root(os.path.dirname(file)))
            return
        paths = [] if item.source else [item.path]
        if item.may_contain(_ORIGIN):
            with suppress(KrmError):
                paths.append(item.embedded("metadata", "annotations", _ORIGIN).get_str("path"))
        for folder in self._folders or (os.curdir,):
            for path in filter(None, paths):
                self._hinted.add_file(os.path.join(folder, path), self._root(folder))

    def has_sources(self, encrypted: Encrypted) -> bool:
        """Whether any of its ciphertext is in a file. If so, all of it must be."""
        ciphertexts = _ciphertexts(encrypted)
        if not all(map(self._find, ciphertexts)):
            self._follow_hints(encrypted.item)
        return any(map(self._find, ciphertexts))

    def new_files(self, encrypted: Encrypted) -> list[SopsFile]:
        fresh = [each for each in _ciphertexts(encrypted) if each not in self._listed]
        self._listed.update(fresh)
        return [occurrence.file for each in fresh for occurrence in self._find(each)]

    def plaintext(self, encrypted: Encrypted) -> tuple[dict[Path, Value], dict[str, Value]]:
        """Its values, and those from dotenv files. Every file that holds any of them is verified."""
        item = encrypted.item
        group, kind = item.group, item.kind
        values = {
            path: self._value(text, (group, kind, _place(path)), item.at(*path))
            for path, text in encrypted.ciphertexts.items()
        }
        env = {
            key: self._value(text, (group, kind, (key,)), item.at("data", key))
            for key, text in encrypted.env_ciphertexts.items()
        }
        for mac in _macs(encrypted):
            self._verified(mac, item)
        return values, env

    def check_overridden(self, report: ResourceList) -> None:
        """A patch replaces its base's `sops` block, so a file whose values were made clear leaves no trace."""
        if not self._plaintexts:
            return
        for fault in self._entries.selector_faults:
            report.results.extend(fault.results)
        # Another overlay's or cluster's files are not this build's to ask a key for.
        if report.failed or self._entries.is_superset or self._run.cluster is not None:
            return
        used = {occurrence.file for each in self._plaintexts for occurrence in self._find(each)}
        unused = [file for file in self._entries.files if file not in used]
        names = {name for file in used for name in _names(file)} if unused else set()
        overridden = [file for file in unused if not names.isdisjoint(_names(file))]
        self._opener.prepare(overridden)
        for file in overridden:
            try:
                self._opener.open(file)
            except KrmError as error:
                # None of its ciphertext is needed, so neither is its key.
                report.results.extend(error.results if isinstance(error, Altered) else [])

    def is_known(self, ciphertext: str) -> bool:
        return bool(self._find(ciphertext))

    def _value(self, ciphertext: str, place: Place, at: View) -> Value:
        plaintexts = self._verified(ciphertext, at)
        if place in plaintexts:
            return plaintexts[place]
        name = self._find(ciphertext)[0].file.at.file
        if other := next((each for each in plaintexts if each[2] == place[2] or place[2] == ("data", *each[2])), None):
            kind = "/".join(filter(None, other[:2]))
            raise KrmError(f"{name} has this value in a {kind}; remove what changes the group or kind", at)
        raise KrmError(f"{name} does not encrypt this value at this place; remove what copies or moves it here", at)

    def _verified(self, ciphertext: str, at: View) -> dict[Place, Value]:
        if ciphertext not in self._plaintexts:
            if not (occurrences := self._find(ciphertext)):
                raise self.unreachable("this comes from no file that can be verified", at)
            plaintexts = {}
            for file, number in occurrences:
                values = self._opener.open(file).values
                if number is not None and number in values:
                    plaintexts[_place_in(file, number)] = values[number]
            self._plaintexts[ciphertext] = plaintexts
        return self._plaintexts[ciphertext]

    def unreachable(self, problem: str, at: View) -> KrmError:
        obstacles = "".join(f" ({each})" for each in [*self._entries.obstacles, *self._hinted.obstacles][:3])
        return KrmError(f"{problem}{obstacles}; {_WAYS_OUT}", at)


def _macs(encrypted: Encrypted) -> list[str]:
    return list(filter(None, [encrypted.mac, encrypted.env.get(ENV_METADATA + "mac")]))


def _ciphertexts(encrypted: Encrypted) -> list[str]:
    return [*encrypted.ciphertexts.values(), *encrypted.env_ciphertexts.values(), *_macs(encrypted)]


def _names(file: SopsFile) -> set[tuple[str, str]]:
    """The kinds and names that it holds. Any dotenv file may have been merged with any other."""
    if not isinstance(file, YamlFile):
        return {("", "")}
    named = (entry for entry in file.entries if entry.path[-2:] == ("metadata", "name"))
    return {(file.kinds.get((each.document, (*each.path[:-2], "kind")), ""), str(each.value)) for each in named}


def _place(path: Path) -> tuple[str, ...]:
    """kustomize resolves merge keys, and a patch shifts a list's items. Indexes are not authenticated anyway."""
    return tuple(key for key in keys_of(path) if key != "<<")


def _place_in(file: SopsFile, number: int) -> Place:
    entry = file.entries[number]
    if not isinstance(file, YamlFile):
        return "", "Secret", (str(entry.path[0]).lstrip(),)
    kinds, document, path = file.kinds, entry.document, entry.path
    is_listed = path[0] == "items" and len(path) > 2 and kinds.get((document, ("kind",)), "").endswith("List")
    top = path[:2] if is_listed else ()
    api_version, kind = (kinds.get((document, (*top, field)), "") for field in ("apiVersion", "kind"))
    return api_version.rpartition("/")[0], kind, _place(path[len(top) :])
