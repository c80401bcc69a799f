"""Checks files as they lie on disk, in any format."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import zip_longest

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.files import read_bytes
from krmkit.root import Root
from krmkit.sops import CIPHERTEXT, has_sops_block, is_ciphertext
from krmkit.sops.creation_rules import CONFIG_NAME, SopsConfigs, differences
from krmkit.sops.formats import decode, detect, read_file, read_parts
from krmkit.sops.formats.file import MAX_FILE_BYTES, NotEncrypted, SopsFile
from krmkit.sops.formats.yaml_file import JOINED, YamlFile, parse_yaml
from krmkit.sops.values import PARTS
from krmkit.wording import listing

from .clear_values import IN_THE_CLEAR, PRIVATE_KEY, clear_values, private_keys
from .opt_out import OPT_OUT, is_opted_out

NOT_ENCRYPTED = "its file is named as encrypted, but this is not; encrypt the file with `sops encrypt -i`, or rename it"
_NAMED_AS_ENCRYPTED = re.compile(r"\.(?:sops|enc|encrypted)(?:\.[A-Za-z0-9]+)?\Z")
_DATA_FILE = re.compile(r"\.(?:ya?ml|json|env|ini)\Z")
_SECRET_KIND = re.compile(r"""kind["']?\s*:\s*["']?Secret\b""")
# How the files of openssl, Ansible Vault, age, PGP and git-crypt start.
_OTHER_TOOLS = re.compile(
    r"Salted__|U2FsdGVk|\$ANSIBLE_VAULT;|age-encryption\.org/|-----BEGIN (?:AGE ENCRYPTED FILE|PGP MESSAGE)|\0GITCRYPT"
)
_MOST_NAMED = 5
_UPDATE_KEYS = "run `sops updatekeys` on it in the folder of that config"
# updatekeys keeps the data key, and a rotation before it would hand the new key to the removed recipient too.
_ROTATE = (
    ", then `sops rotate -i`, since an old commit gives a removed recipient the data key, "
    "and then change the secrets that they could read"
)


def is_named_as_encrypted(path: str) -> bool:
    name = os.path.basename(path)
    return name not in (CONFIG_NAME, ".sops.yml") and _NAMED_AS_ENCRYPTED.search(name) is not None


class FileChecker:
    """Reads and judges each file once, however many clusters use it."""

    def __init__(self, root: Root | None, ignored: list[str]) -> None:
        self._root = root
        # The encrypted files that it has met, and the files that it could not read.
        self.encrypted: set[str] = set()
        self.gaps: dict[str, str] = {}
        self._ignored = list(map(os.path.abspath, ignored))
        self._configs = SopsConfigs(root)
        self._results: dict[str, Results] = {}
        self._objects: dict[str, list[KubeObject]] = {}

    def is_ignored(self, path: str) -> bool:
        path = os.path.abspath(path) if self._ignored and path else ""
        return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in self._ignored)

    def objects_in(self, path: str) -> list[KubeObject]:
        """Nothing, if it cannot be read as manifests."""
        if path not in self._objects:
            self._objects[path] = []
            with suppress(KrmError):
                self._objects[path] = parse_objects(self._bytes(path), source=path)
        return self._objects[path]

    def check(self, path: str, *, with_secrets: bool = False) -> Results:
        """`with_secrets` warns of its Secrets' clear values too, for a file that no build may have."""
        if path not in self._results:
            results = self._results[path] = Results()
            if not self.is_ignored(path) and (text := self._read(path, results)):
                with results.collecting():
                    self._check(path, text, results, with_secrets)
        return self._results[path]

    def _read(self, path: str, results: Results) -> str:
        try:
            return decode(self._bytes(path))
        except KrmError as error:
            why = error.results[0].message
            self.gaps[path] = why
            if is_named_as_encrypted(path) or _DATA_FILE.search(path):
                results.warning(f"not checked: {why}", Location(file=path, line=1))
            return ""

    def _bytes(self, path: str) -> bytes:
        return self._root.read(path, limit=MAX_FILE_BYTES) if self._root else read_bytes(path, limit=MAX_FILE_BYTES)

    def _check(self, path: str, text: str, results: Results, with_secrets: bool) -> None:
        is_named = is_named_as_encrypted(path)
        has_secrets = with_secrets and _DATA_FILE.search(path) and _SECRET_KIND.search(text)
        objects = self.objects_in(path) if OPT_OUT in text or has_secrets else []
        skipped = [item for item in objects if is_opted_out(item)]
        if objects and len(skipped) == len(objects):
            return
        for kind, line in private_keys(text):
            if not _is_within(line, objects, skipped):
                results.error(PRIVATE_KEY.format(kind), Location(file=path, line=line))
        parts = self._parts(path, text, is_named, results)
        if parts:
            self.encrypted.add(path)
        for part in parts:
            for entry in part.clear_entries():
                if not (isinstance(part, YamlFile) and is_opted_out(part.documents[entry.document])):
                    results.error(_left_clear(part), _with_line(part.location(entry), text, entry.path[-1]))
            with results.collecting():
                self._check_recipients(path, part, text, results)
        for item in objects if has_secrets else ():
            with suppress(KrmError):
                if item.is_kind("Secret", group="") and item not in skipped:
                    _report_unbuilt_secret(item, results)

    def _parts(self, path: str, text: str, is_named: bool, results: Results) -> Sequence[SopsFile]:
        """The encrypted files that the text holds: one, unless it joins several."""
        at = Location(file=path, line=1)
        kind = detect(text, path) if CIPHERTEXT in text else None
        # Prose may show what an encrypted file looks like.
        if not is_named and not (kind and PARTS.search(text)):
            return []
        parts: Sequence[SopsFile] = []
        try:
            if kind == "yaml" or (kind is None and CIPHERTEXT in text and path.endswith((".yaml", ".yml"))):
                parts = read_parts(text, at)
            elif kind:
                parts = [read_file(text, at, path)]
        except NotEncrypted:
            pass
        except KrmError as error:
            results += error.results if is_named or _DATA_FILE.search(path) else []
            return []
        if len(parts) > 1:
            results.warning(f"sops refuses this file, since its documents were encrypted apart. {JOINED}", at)
        if is_named:
            _require_encrypted(parts, text, at, results)
        return parts

    def _check_recipients(self, path: str, file: SopsFile, text: str, results: Results) -> None:
        config = self._configs.nearest(os.path.dirname(path) or os.curdir)
        if config is None and self._root and SopsConfigs.is_above(self._root.path):
            self.gaps[f"the recipients of {path}"] = f"the {CONFIG_NAME} for it lies outside the checked folder"
        if config is None or not config.has_rules:
            return
        at = _metadata_location(file, text)
        if (rule := config.rule_for(path)) is None:
            problem = f"no creation rule of {config.path} matches this file, so its recipients were not checked"
            results.warning(f"{problem}; add a rule for it", at)
            return
        if not any(rule.groups):
            results.warning("this rule names no key, so its files' recipients were not checked; add them", rule.at)
            return
        faults, advice = [], _UPDATE_KEYS
        for number, (keys, wanted) in enumerate(zip_longest(file.metadata.groups, rule.groups), 1):
            group = f" in group {number}" if max(len(rule.groups), len(file.metadata.groups)) > 1 else ""
            missing, extra = differences(keys or [], wanted or set())
            faults += [f"lacks {listing(list(map(str, missing)), _MOST_NAMED)}{group}"] if missing else []
            if extra:
                faults.append(f"also has {listing(list(map(str, extra)), _MOST_NAMED)}{group}")
                advice = _UPDATE_KEYS + _ROTATE
        if faults:
            where = f"{config.path}:{rule.at.location.line}"
            problem = f"its recipients differ from the rule at {where}: it {' and '.join(faults)}"
            results.error(f"{problem}; {advice}", at)


def _require_encrypted(parts: Sequence[SopsFile], text: str, at: Location, results: Results) -> None:
    if not parts:
        if text.strip() and not (_OTHER_TOOLS.match(text) and ".sops" not in os.path.basename(at.file)):
            results.error("this file is named as encrypted, but is not; run `sops encrypt -i` on it, or rename it", at)
        return
    documents = parse_yaml(text, at) if isinstance(parts[0], YamlFile) else []
    for document in documents:
        if not (has_sops_block(document) or is_opted_out(document)):
            results.error(f"this document is not encrypted, though its file is named so. {JOINED}", document)
    values = [entry.value for part in parts for entry in part.entries if entry.value not in (None, "")]
    # A Secret's values are judged one by one.
    if values and not any(map(is_ciphertext, values)) and not any(item.kind == "Secret" for item in documents):
        problem = f"its {parts[0].metadata.selector.name} selects nothing, so no value is encrypted"
        results.error(f"{problem}; decrypt it, correct the selector in {CONFIG_NAME}, and encrypt it again", at)


def _report_unbuilt_secret(secret: KubeObject, results: Results) -> None:
    """Only a warning, since it may be an example. If a unit builds it, the check of the items makes it an error."""
    for path, value in clear_values(secret):
        if not (kinds := [kind for kind, _ in private_keys(value)]):
            results.warning(IN_THE_CLEAR, secret.at(*path))
        elif path[0] == "data":
            results.error(PRIVATE_KEY.format(kinds[0]), secret.at(*path))


def _left_clear(file: SopsFile) -> str:
    problem = f"this value is clear, though the file's {file.metadata.selector.name} has it encrypted"
    return f"{problem}; undo the change, and make it with `sops edit`"


def _is_within(line: int, objects: list[KubeObject], skipped: list[KubeObject]) -> bool:
    above = [item for item in objects if (item.location.line or 1) <= line] if skipped else []
    return bool(above) and above[-1] in skipped


def _metadata_location(file: SopsFile, text: str) -> Location:
    if isinstance(file, YamlFile):
        return Location(file=file.at.file, line=file.documents[0].at("sops").location.line)
    return Location(file=file.at.file, line=_line_of(text, r'sops_\w+=|\[sops\]|"sops"\s*:'))


def _with_line(at: Location, text: str, key: str | int) -> Location:
    if at.kind or at.line not in (None, 1):
        return at
    name = re.escape(str(key) if isinstance(key, str) else at.field.rpartition(".")[2].partition("[")[0])
    return Location(file=at.file, field=at.field, line=_line_of(text, rf'"?{name}"?\s*[=:](?!\s*"?ENC\[)'))


def _line_of(text: str, pattern: str) -> int:
    found = re.search(rf"(?m)^[ \t]*(?:{pattern})", text)
    return text.count("\n", 0, found.start()) + 1 if found else 1
