"""Makes objects of the encrypted manifests in `spec.files`."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.encoded import to_text
from krmkit.sops.formats.file import SopsFile
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.steps.engine.step import Step
from krmkit.steps.engine.workers import map_in_order, usable_cpus

from .keys.opener import Opener
from .named_files import NamedFile, NamedFiles
from .plaintext import require_strings

_ADVICE = "to put the file in a Secret, list it under spec.secrets"
# Files for one worker's task. A few tasks are done before workers could be started.
_BATCH = 50
_FEWEST_BATCHES_TO_SPREAD = 5


class _Decrypted(NamedTuple):
    """One file's plaintext, as a worker hands it back."""

    text: str
    has_only_strings: bool


class _Position(NamedTuple):
    """Where an object stands among those of all the patterns."""

    order: tuple[object, ...]
    in_file: tuple[str, int]


class Manifests:
    def __init__(self, step: Step, files: NamedFiles, opener: Opener) -> None:
        self._step = step
        self._files = files
        self._opener = opener

    def for_this_cluster(self, patterns: list[str], results: Results) -> list[KubeObject]:
        """Return this cluster's objects in the order of the patterns. A file that two of them match comes once."""
        cache = self._step.cache
        if Manifests not in cache:
            templates = {number: pattern for number, pattern in enumerate(patterns) if "{cluster" in pattern}
            fixed = {number: pattern for number, pattern in enumerate(patterns) if number not in templates}
            problems = Results()
            cache[Manifests] = templates, self._objects(fixed, problems), problems
        templates, shared, problems = cache[Manifests]
        results += problems
        both = (shared, self._objects(templates, results)) if templates else (shared,)
        found = [(places[item], item) for places in both for item in self._step.share(places)]
        found.sort(key=lambda pair: pair[0].order)
        return [item.copy() for item in {place.in_file: item for place, item in found}.values()]

    def _objects(self, patterns: dict[int, str], results: Results) -> dict[KubeObject, _Position]:
        by_real_path: dict[str, NamedFile] = {}
        for number, pattern in patterns.items():
            for named in self._files.find(pattern, ("files", number), results):
                by_real_path.setdefault(named.real_path, named)
        files = list(by_real_path.values())
        batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
        jobs = (self._step.run.jobs or usable_cpus()) if len(batches) >= _FEWEST_BATCHES_TO_SPREAD else 1
        places: dict[KubeObject, _Position] = {}
        with map_in_order(self._decrypt, batches, jobs) as answers:
            for decrypted, problems in answers:
                results += problems
                for named, plaintext in decrypted.items():
                    with results.collecting():
                        for index, item in enumerate(_parse(plaintext, named.path)):
                            places[item] = _Position((named.setting, len(places)), (named.real_path, index))
        return places

    def _decrypt(self, batch: list[NamedFile]) -> tuple[dict[NamedFile, _Decrypted], Results]:
        problems, decrypted = Results(), {}
        files = {named: file for named in batch if (file := self._files.read(named, problems))}
        self._opener.prepare(files.values())
        for named, file in files.items():
            with problems.collecting():
                decrypted[named] = self._plaintext(file)
        return decrypted, problems

    def _plaintext(self, file: SopsFile) -> _Decrypted:
        opened = self._opener.open(file)
        if not isinstance(file, YamlFile):
            return _Decrypted(to_text(file.plaintext(opened)), has_only_strings=False)
        has_only_strings = all(isinstance(value, str) for value in opened.values.values())
        return _Decrypted(file.manifests(opened), has_only_strings)


def _parse(plaintext: _Decrypted, path: str) -> list[KubeObject]:
    try:
        objects = [item for item in parse_objects(plaintext.text, source=path) if item.has("kind") or item.keys()]
        # JSON is written anew. YAML that was encrypted as a binary file stays as it is written.
        objects = [KubeObject(item.get()) if item.to_yaml().lstrip().startswith("{") else item for item in objects]
    except KrmError:
        # The parser's message could quote the plaintext.
        raise KrmError("its content is not a manifest", Location(file=path), advice=_ADVICE) from None
    if not all(item.kind and item.api_version for item in objects):
        raise KrmError("a document has no apiVersion or no kind", Location(file=path), advice=_ADVICE)
    for item in objects:
        item.source, item.sensitive = path, True
        leaves = [] if plaintext.has_only_strings else item.leaves()
        require_strings(item, [leaf.path for leaf in leaves if isinstance(leaf.value, int | float)])
    return objects
