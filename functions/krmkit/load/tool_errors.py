"""Runs kustomize and Helm, and shortens their errors to the cause, without the values that they quote."""

import os
import re
from functools import partial

from krm_sdk import Location
from krmkit.quoting import HIDDEN

from .known_wording import only_known_words
from .programs import Finished, run_program
from .workspace import Workspace

_LONGEST = 2000
# What kustomize wraps around a cause at each level of bases.
_WRAPPERS = re.compile(
    r"^Error: |accumulation err='accumulating resources from '[^']*': (read|open) [^']*directory': |"
    r"accumulating (resources|components): |accumulation err='|'?: must build at directory: .*|"
    r"recursed accumulation of path '[^']*': (?=.*(recursed|couldn't make target))| with config: `.*`(?=: )|"
    r" &\{0x[\w <>]+\}"
)
_PLACES = re.compile(
    r"(?:recursed (?:accumulation of|merging from) path|couldn't make target for path|\w+ing resources from) '([^']*)':"
)
_GO_ID = re.compile(r'resid\.ResId\{.*?Kind:"([^"]*)".*?Name:"([^"]*)", Namespace:"([^"]*)"\}')
# The words after which a quote holds a name.
_NAMED = (
    "unknown field|find field|fieldPath|repeats the key|for path|merge patch|executing|function|include|"
    "missing path:|var|"
    "(?:no|with) template|- at|(?:missing|additional) propert(?:y|ies)"
)
# Brackets and quotes that hold no value: parts of an object's id, field names, and places in a template.
_HARMLESS = re.compile(
    r"""\[no(Grp|Ver|Ns|Name|Kind)\]|\[\d+\]|interface \{\}|(?<=[a-z])'(?=[st] )|"""
    r"""(['"])(https?|oci)://[\w.:/+-]+\2|\[path: "[\w./-]+"\]|"""
    rf"""(?<!\w)({_NAMED}) (?P<quote>['"`])[\w./\[\]=-]*(?P=quote)(, '[\w.-]+')*|"""
    r"""'(kustomization\.ya?ml|Kustomization|Component|merge|unspecified)'|"""
    r"'\w+'(?= is deprecated| instead)|'kustomize edit fix'|\[EXPERIMENTAL\]"
)
_QUOTED = re.compile(r"""[\[{"`'](.*[\]}"`']|.*)""")
_TEMPLATE_PLACE = re.compile(r"[\w./-]+/templates/[\w./-]+(:\d+)?")
_ADVICE = {
    "already registered id": "remove one of the two; in a fleet, give each cluster's folder as a PATH of its own",
    "number of previous names": "a kind or name may be encrypted; list that file in a ksops or DecryptSops generator",
    "external plugins disabled": "a remote base lists a plugin, which is not run; copy that base into the repository",
    "must specify --enable-helm": "a remote base has a chart, which is not run; copy that base into the repository",
}


def run_tool(command: list[str], environment: dict[str, str], work: Workspace) -> Finished:
    """Run kustomize or Helm on the stage. The errors of a failed run hold no decrypted value."""
    at, stage = Location(file=work.build.folder), work.stage
    run = partial(run_program, command, at, environment=environment, descriptors=stage.descriptors)
    if (first := run()).status == 0 or not stage.holds_decrypted_values:
        return first
    # A template can print a decrypted value in any form, so the errors come from a second run, on ciphertext.
    stage.swap_in_ciphertext()
    again = run()
    place, other = (match[0] if (match := _TEMPLATE_PLACE.search(one.errors)) else "" for one in (first, again))
    if again.status and place == other:
        return again
    where = f" in {place}" if place else ""
    errors = f"it fails{where} with the decrypted values, so the message is withheld; check their types and quoting"
    return first._replace(errors=errors)


def kustomize_error(errors: str, work: Workspace, *, has_charts: bool) -> str:
    said = " ".join(line for line in errors.partition("\ngoroutine ")[0].splitlines() if not line.startswith("# "))
    said = " ".join(said.split())
    if has_charts and "transport '" in said:
        return "a base is not cloned in a build that runs Helm; copy that base into the repository"
    advice = next((f"; {advice}" for symptom, advice in _ADVICE.items() if symptom in said), "")
    if has_charts:
        said = re.sub(r" Use --debug flag.*| ?: unable to run: '.*", "", said)
    if "accumulateDirectory: " in said:
        # A component's error is quoted once more at each level.
        said = re.sub(r'\\*"', '"', re.sub(r'accumulateDirectory: \\*"|(\\*")+$', "", said))
    said = _PLACES.sub(r"in \1:", _WRAPPERS.sub("", said))
    said = _GO_ID.sub(lambda match: "/".join(filter(None, match.group(1, 3, 2))), said)
    return (without_values(said, work) or "it gave no reason") + advice


def helm_error(errors: str, work: Workspace) -> str:
    said = " ".join(errors.partition("\nUse --debug")[0].split()).removeprefix("Error: ")
    return without_values(said, work) or "it gave no reason"


def without_values(said: str, work: Workspace) -> str:
    """Hide all from the first quote or bracket to the last, and each other word that may be a value."""
    said = work.stage.unmirror(said)
    if not os.path.isabs(work.build.folder):
        said = said.replace(f" {os.getcwd()}{os.sep}", " ")
    # The same length, so that the span found in it holds for the message.
    disarmed = _HARMLESS.sub(lambda match: "_" * len(match[0]), said)
    if quoted := _QUOTED.search(disarmed):
        said = said[: quoted.start()] + HIDDEN + said[quoted.end() :]
    said = only_known_words(said, work)
    return said if len(said) <= _LONGEST else f"{said[: _LONGEST // 2]} ... {said[-_LONGEST // 2 :]}"
