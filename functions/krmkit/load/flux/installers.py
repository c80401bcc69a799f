"""Reads what Terraform, OpenTofu, Bicep and scripts tell Flux: the folders to apply, and the folders to push.

Nothing is run. A variable gets each literal value that the files give it, and `*` where they give none.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from krm_sdk import KrmError, Location, decode_text
from krmkit.kube import FLUX_BOOTSTRAP

from ..checkout import Checkout, normal_path

_INFRASTRUCTURE = re.compile(r"\.(tf|tofu|tfvars|hcl|tftpl|bicep)$")
_SCRIPT = re.compile(
    r"(?i)\.(sh|bash|zsh|ps1|mk|just)$|(^|/)(makefile|\.?justfile|taskfile[^/]*)$"
    r"|(^|/)(scripts?|hack|bin)/[^.]+$|(^|/)\.(github|gitea|forgejo|gitlab|circleci|taskfiles|woodpecker).*\.ya?ml$"
)
_MAX_BYTES = 2**18
_MOST_VALUES, _MOST_STEPS, _LONGEST = 32, 6, 1024

_VARIABLE = re.compile(
    r"\$?\{\{ *(?:env|vars|inputs|matrix)?\.?(\w+) *\}\}|\$\{(?:var\.|local\.)?(\w+)(?::?[-=][^{}]*)?\}"
    r"|\$\((\w+)\)|\$(\w+)|\$?\{\{[^{}]*\}\}|\$\{[^{}]*\}|\$\([^()]*\)"
)
_WORD = r"""((?:\$?\{\{[^{}]*\}\}|\$\([^()]*\)|"[^"\n]*"|'[^'\n]*'|[^\s"',;)])+)"""
_ASSIGNMENT = re.compile(rf"(?m)^[ \t]*(?:export |local |readonly )?(\w+) *(?:[:?]?=|: ) *{_WORD}")
_DEFAULT = re.compile(rf'\Avariable "(\w+)"[\s\S]*?\bdefault *= *{_WORD}')
_BLOCK_START = re.compile(r"(?m)^(?=(?:resource|data|module|variable|locals|output|provider) )")
_PATH_FIELD = re.compile(rf'\b(?:target_|flux_|sync_)?path"? *[=:] *{_WORD}')
_PATH_FLAG = re.compile(rf"(?<!\S)(?:--path[= ]+|path=){_WORD}")
# As a `set` of the flux-instance chart, and as a field of its values or of a FluxInstance.
_SYNC_PATH = re.compile(
    rf"""(?:instance\.sync\.path["']?,?\s*(?:value *)?"""
    rf"""|\bsync"? *[=:](?:[^\n]*\n){{0,8}}?[^\n]*?\bpath"? *)[=:] *{_WORD}"""
)
_BOOTSTRAP_BLOCK = re.compile(r'\w+ "(flux_bootstrap_git|flux_sync)"|module "[^"]*flux')
_ADD_ON_BLOCK = re.compile(r"resource [^\n]*(kubernetes_flux_configuration|/fluxConfigurations)")
_OWN_NAME = re.compile(r"\$\{\{ *github\.event\.repository\.name *\}\}")
_CREATE = re.compile(r"\bflux (?:\S+ )*?create +(?:kustomization|ks) +(\S+)")


class Install(NamedTuple):
    """The folders that one cluster's Flux is told to apply, from its source's root. A `*` stands for any name."""

    paths: list[str]
    at: Location
    # Whether it makes Flux's own Kustomization, and not merely one that is applied by hand.
    is_bootstrap: bool = True


class Installers:
    """What a repository's infrastructure code and scripts say of Flux."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.installs: list[Install] = []
        # The folder that each OCI artifact is pushed from, by the last part of its URL. It is `*` if that is unknown.
        self.pushed: dict[str, str] = {}
        blocks = [
            block for path in checkout.searched if _INFRASTRUCTURE.search(path) for block in _blocks(path, checkout)
        ]
        if of_flux := [(text, at) for text, at in blocks if "flux" in (text + at.file).lower()]:
            values = _values_in([text for text, _ in blocks])
            for text, at in of_flux:
                self._read_block(text, at, values)
        for path in filter(_SCRIPT.search, checkout.searched):
            if "flux" in (text := _text(path, checkout)):
                self._read_script(text, path)

    def _read_block(self, text: str, at: Location, values: Mapping[str, list[str]]) -> None:
        is_add_on = _ADD_ON_BLOCK.match(text)
        fields = list((_PATH_FIELD if is_add_on or _BOOTSTRAP_BLOCK.match(text) else _SYNC_PATH).finditer(text))
        if fields:
            at = Location(file=at.file, line=(at.line or 1) + text.count("\n", 0, fields[0].start(1)))
            self._add([re.sub(r"^(var|local)\.\w+$", r"${\g<0>}", field[1]) for field in fields], values, at)

    def _read_script(self, text: str, file: str) -> None:
        if len(names := {url.rpartition("/")[2] for url in self._checkout.remotes}) == 1:
            text = _OWN_NAME.sub(lambda _: min(names), text)
        values = _values_in([text])
        # Each `flux create kustomization`, by name. They share a cluster unless a name comes twice.
        created: list[tuple[str, list[str], Location]] = []
        for line, at in _commands(text, file):
            paths = _PATH_FLAG.findall(line)
            if "flux push artifact" in text:
                self._read_push(line, values, changes_folder=bool(re.search(r"\bcd |working-directory", text)))
            if (create := _CREATE.search(line)) and "--export" not in line:
                # A script that takes the name of an app installs no cluster.
                if create[1] == FLUX_BOOTSTRAP or "$" not in "".join(paths) or re.search("(?i)cluster|env", str(paths)):
                    created.append((create[1], paths, at))
            elif re.search(r"\bflux (bootstrap|create .*--kustomization) ", line):
                self._add(paths, values, at)
            elif "instance.sync.path" in line:
                self._add(_SYNC_PATH.findall(line), values, at)
        if created and len({name for name, _, _ in created}) == len(created):
            name = FLUX_BOOTSTRAP if any(name == FLUX_BOOTSTRAP for name, _, _ in created) else ""
            created = [(name, [path for _, paths, _ in created for path in paths], created[0][2])]
        for name, paths, at in created:
            below_root = [path for path in paths if normal_path(path.strip("\"'")) != "."]
            self._add(below_root, values, at, is_bootstrap=name == FLUX_BOOTSTRAP)

    def _read_push(self, line: str, values: Mapping[str, list[str]], *, changes_folder: bool) -> None:
        """Note an artifact and its folder: from the command, or from the call of a function that wraps it."""
        words = [next(_expanded(word, values)) for word in re.findall(_WORD, line)]
        if "flux push artifact" in line:
            urls, paths = words[words.index("artifact") + 1 :] if "artifact" in words else [], _PATH_FLAG.findall(line)
            urls = [url for url in urls if url.startswith("oci://")]
            folders = [next(_expanded(path, values)) for path in paths]
        else:
            urls = [word for word in words[1:] if re.fullmatch(r"\S+/[\w.-]+:[\w.*-]+", word)]
            folders = [word for word in words[1:] if word and self._checkout.below(normal_path(word))]
        if len(urls) == len(folders) == 1 and not (changes_folder and normal_path(folders[0]) == "."):
            name = re.split("[:@]", urls[0].rpartition("/")[2])[0]
            # A script may reach the root through a variable, or from its own folder.
            inner = normal_path(re.sub(r"^((\*|\.\.?)/)+", "", folders[0]))
            is_known = "*" not in inner and ".." not in inner and (inner != "." or "*" not in folders[0])
            folder = inner if is_known else "*"
            self.pushed[name] = folder if self.pushed.get(name, folder) == folder else "*"

    def _add(
        self, written: list[str], values: Mapping[str, list[str]], at: Location, *, is_bootstrap: bool = True
    ) -> None:
        options = [list(islice(_expanded(path, values, any_name=True), _MOST_VALUES)) for path in written]
        if len(options) == 1:
            # Among the values of a variable named `path`, a bare slash is seldom Flux's.
            paths = (path for path in options[0] if normal_path(path) != "." or "$" not in written[0])
            self.installs += [Install([normal_path(path)], at, is_bootstrap) for path in paths]
        elif options:
            self.installs.append(Install([normal_path(paths[0]) for paths in options], at, is_bootstrap))


def with_wildcards(path: str) -> str:
    """Return a path with `*` for each variable."""
    return _VARIABLE.sub("*", path)


def _expanded(
    text: str, values: Mapping[str, list[str]], *, any_name: bool = False, steps: int = _MOST_STEPS
) -> Iterator[str]:
    """Yield what a word may be. With `any_name`, a variable that names a subfolder may name its neighbours too."""
    text = re.sub("[\"']", "", text)
    found = _VARIABLE.search(text)
    if found is None or not steps or len(text) > _LONGEST:
        yield with_wildcards(text[:_LONGEST])
        return
    before, after = text[: found.start()], text[found.end() :]
    options = values.get("".join(found.groups("")), ["*"])
    if any_name and before.strip("./*"):
        options = ["*", *(option for option in options if "/" in option)]
    for option in options:
        yield from _expanded(before + option + after, values, any_name=any_name, steps=steps - 1)


def _values_in(texts: list[str]) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = {}
    for text in texts:
        for name, value in (*_ASSIGNMENT.findall(text), *_DEFAULT.findall(text)):
            # A shell's `NAME=${NAME:-DEFAULT}`.
            value = re.sub(rf"\$\{{{name}:?[-=]([^{{}}]*)\}}", r"\1", value)
            if not value.startswith(("var.", "local.")):
                values.setdefault(name, {})[value] = None
    return {name: list(found)[:_MOST_VALUES] for name, found in values.items()}


def _text(path: str, checkout: Checkout) -> str:
    """Return a file with its comment lines and overlong lines blank. Return nothing for one that is no small text."""
    with suppress(KrmError, UnicodeError):
        if os.path.getsize(checkout.root.absolute(path)) <= _MAX_BYTES:
            lines = decode_text(checkout.read(path)).splitlines()
            return "\n".join(
                "" if len(one) > _LONGEST or one.lstrip().startswith(("#", "//")) else one for one in lines
            )
    return ""


def _blocks(path: str, checkout: Checkout) -> Iterator[tuple[str, Location]]:
    line = 1
    for block in _BLOCK_START.split(_text(path, checkout)):
        yield block, Location(file=path, line=line)
        line += block.count("\n")


def _commands(text: str, file: str) -> Iterator[tuple[str, Location]]:
    """Yield each line, joined with the lines that continue it."""
    line = 1
    for command in re.split(r"(?<![\\`])\n(?![ \t]*--\w)", text):
        yield re.sub(r"[\\`]?\n\s*", " ", command)[: 2 * _LONGEST], Location(file=file, line=line)
        line += command.count("\n") + 1
