"""Verifies whole each file that holds an item's ciphertext, and holds every value to its place in that file.

An item's own MAC cannot fit once kustomize has sorted its keys, or an earlier step has edited it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Results, View
from krmkit.kube.key_path import KeyPath
from krmkit.sops.formats.file import Altered, SopsFile, keys_of
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.sops.objects import Encrypted
from krmkit.sops.source_files import SourceFiles
from krmkit.sops.values import Value
from krmkit.steps.engine.item_sources import ItemSources
from krmkit.steps.engine.step import Step

from .keys.opener import Opener
from .plaintext import Plaintext

_WAYS_OUT = (
    "list the file in spec.files, as a generator; or make it a local entry of the kustomization, under KRMKIT_ROOT "
    "and mounted into any container; or set spec.mac to skip, and go without the check"
)


class _Field(NamedTuple):
    """Where a value may stand."""

    group: str
    kind: str
    keys: tuple[str, ...]


class BySourceFiles:
    def __init__(self, step: Step, opener: Opener) -> None:
        self._step = step
        self._opener = opener
        self._item_sources = ItemSources(step, whole=opener.verify)
        self._sources: dict[KubeObject, SourceFiles] = {}
        # Copies of a file share ciphertext, so its plaintexts are worked out once, and not once for each copy.
        self._plaintexts: dict[tuple[SourceFiles, str], dict[_Field, Value]] = {}
        self._used: dict[SourceFiles, set[SopsFile]] = {}

    def takes(self, encrypted: Encrypted) -> bool:
        """Return whether a source file holds the item's ciphertext.

        With `mac: skip`, only built items are looked up.
        """
        item = encrypted.item
        if not (self._opener.verify or self._item_sources.resource_of(item).build):
            return False
        return any(map(self._sources_of(item).holders, encrypted.all_ciphertexts))

    def has_any(self, item: KubeObject, ciphertexts: list[str]) -> bool:
        return any(map(self._sources_of(item).find, ciphertexts))

    def decrypt(self, found: list[Encrypted], results: Results) -> Iterator[tuple[Encrypted, Plaintext]]:
        wanted = {(self._sources[one.item], ciphertext): None for one in found for ciphertext in one.all_ciphertexts}
        holders = {source: None for sources, ciphertext in wanted for source in sources.holders(ciphertext)}
        self._opener.prepare(file for source in holders for file in source.files())
        for encrypted in found:
            with results.collecting():
                yield encrypted, self._plaintext(encrypted)

    def check_overridden(self, results: Results) -> None:
        """Check the files that left no ciphertext in their build, since a patch replaced all of it."""
        cache = self._step.cache
        for sources, used in self._used.items():
            if (sources, "clear") not in cache:
                files = [file for source in sources.all for file in source.files()]
                faults = [file.left_clear(entry) for file in files for entry in file.clear_entries()[:1]]
                cache[sources, "clear"] = [result for fault in faults for result in fault.results]
            results += cache[sources, "clear"]
            # Another overlay's or cluster's files are not this build's to ask a key for.
            if not (results.failed or sources.is_superset or self._step.run.cluster is not None):
                self._verify_unused(sources, used, results)

    def unreachable(self, problem: str, item: KubeObject, at: View | None = None) -> KrmError:
        obstacles = "".join(f" ({obstacle})" for obstacle in list(dict.fromkeys(self._sources_of(item).obstacles))[:3])
        return KrmError(f"{problem}{obstacles}", item if at is None else at, advice=_WAYS_OUT)

    def _sources_of(self, item: KubeObject) -> SourceFiles:
        if item not in self._sources:
            self._sources[item] = self._item_sources.of(item)
        return self._sources[item]

    def _verify_unused(self, sources: SourceFiles, used: set[SopsFile], results: Results) -> None:
        unused = [file for source in sources.all for file in source.files() if file not in used]
        names = {name for file in used for name in _names(file)} if unused else set()
        overridden = [file for file in unused if not names.isdisjoint(_names(file))]
        self._opener.prepare(overridden)
        for file in overridden:
            try:
                self._opener.open(file)
            except KrmError as error:
                # None of its ciphertext is needed, so neither is its key.
                results += error.results if isinstance(error, Altered) else []

    def _plaintext(self, encrypted: Encrypted) -> Plaintext:
        item = encrypted.item
        group, kind = item.group, item.kind
        values = {
            path: self._value(text, _Field(group, kind, _keys(path)), item, path)
            for path, text in encrypted.ciphertexts.items()
        }
        env = {
            key: self._value(text, _Field(group, kind, (key,)), item, ("data", key))
            for key, text in encrypted.env_ciphertexts.items()
        }
        for mac in encrypted.macs:
            self._verified(mac, item, ())
        return Plaintext(values, env if encrypted.env else None)

    def _value(self, ciphertext: str, field: _Field, item: KubeObject, path: KeyPath) -> Value:
        plaintexts = self._verified(ciphertext, item, path)
        if field in plaintexts:
            return plaintexts[field]
        name, at = self._sources[item].find(ciphertext)[0].file.at.file, item.at(*path)
        if other := next((one for one in plaintexts if field.keys in (one.keys, ("data", *one.keys))), None):
            kind = "/".join(filter(None, [other.group, other.kind]))
            raise KrmError(f"{name} has this value in a {kind}", at, advice="remove what changes the group or kind")
        raise KrmError(
            f"{name} does not encrypt this value at this place", at, advice="remove what copies or moves it here"
        )

    def _verified(self, ciphertext: str, item: KubeObject, path: KeyPath) -> dict[_Field, Value]:
        sources = self._sources[item]
        if (sources, ciphertext) not in self._plaintexts:
            if not (occurrences := sources.find(ciphertext)):
                raise self.unreachable("this comes from no file that can be verified", item, item.at(*path))
            plaintexts = {}
            for file, number in occurrences:
                values = self._opener.open(file).values
                self._used.setdefault(sources, set()).add(file)
                if number is not None and number in values:
                    plaintexts[_field_in(file, number)] = values[number]
            self._plaintexts[sources, ciphertext] = plaintexts
        return self._plaintexts[sources, ciphertext]


def _names(file: SopsFile) -> set[tuple[str, str]]:
    """Return the kinds and names in a file. All dotenv files share one, since any two may have been merged."""
    if not isinstance(file, YamlFile):
        return {("", "")}
    named = (entry for entry in file.entries if entry.path[-2:] == ("metadata", "name"))
    return {(file.kinds.get((entry.document, (*entry.path[:-2], "kind")), ""), str(entry.value)) for entry in named}


def _keys(path: KeyPath) -> tuple[str, ...]:
    """Return a path without merge keys, which kustomize resolves, and indexes, which a patch may shift."""
    return tuple(key for key in keys_of(path) if key != "<<")


def _field_in(file: SopsFile, number: int) -> _Field:
    entry = file.entries[number]
    if not isinstance(file, YamlFile):
        return _Field("", "Secret", (str(entry.path[0]).lstrip(),))
    kinds, document, path = file.kinds, entry.document, entry.path
    is_listed = path[0] == "items" and len(path) > 2 and kinds.get((document, ("kind",)), "").endswith("List")
    top = path[:2] if is_listed else ()
    api_version, kind = (kinds.get((document, (*top, field)), "") for field in ("apiVersion", "kind"))
    return _Field(api_version.rpartition("/")[0], kind, _keys(path[len(top) :]))
